//! Draws a chart in DOT, as a Mealy machine that the state-machine methods can read.

use indexmap::IndexMap;
use itertools::Itertools;

use super::Chart;
use crate::fsm::{Machine, Transition};

impl Chart {
    /// A stimulus with several outcomes is dashed, and a state that is still owed some is red.
    pub fn to_dot(&self) -> String {
        let Machine { states, inputs, outputs, start, transitions } = &self.machine;
        let mut lines = vec![
            "digraph walk {".to_owned(),
            "node [shape=box, style=rounded]".into(),
            "__start0 [shape=point]".into(),
            format!("__start0 -> s{start}"),
        ];
        for (state, name) in states.iter().enumerate() {
            let colour = if self.untried.iter().any(|&(owed, _)| owed == state) { ", color=red" } else { "" };
            lines.push(format!("s{state} [label=\"{}\"{colour}]", quoted(name)));
        }
        let outcomes = transitions.iter().counts_by(|transition| (transition.from, transition.input));
        let mut edges = IndexMap::<_, Vec<_>>::new();
        for &Transition { from, input, output, to } in transitions {
            let style = if outcomes[&(from, input)] > 1 { ", style=dashed" } else { "" };
            // A slash between blanks would end the input.
            let stimulus = quoted(&inputs[usize::from(input)].replace(" / ", "/"));
            let output = if outputs[output].is_empty() { "-".into() } else { quoted(&outputs[output]) };
            edges.entry((from, to, style)).or_default().push(format!("{stimulus} / {output}\\l"));
        }
        let edge = |((from, to, style), labels): (_, Vec<_>)| {
            format!("s{from} -> s{to} [label=\"{}\"{style}]", labels.concat())
        };
        lines.extend(edges.into_iter().map(edge));
        lines.join("\n    ") + "\n}\n"
    }
}

/// The inside of a quoted name.
fn quoted(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " ")
}
