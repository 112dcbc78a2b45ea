//! The packets that a search starts from.

use super::recipe::{Content, Recipe};
use super::workshop::Workshop;
use crate::example::packet::equations;
use crate::hir::{FRAME, IP, MessageId, Op, Type};
use crate::lower::observe;
use crate::syntax::ast::{ExampleStep, Item};

impl Workshop<'_> {
    /// The packets in the examples of a rule's requirement, the named ones of this message, and the message with its
    /// defaults. Where several are as good, the earliest is taken.
    pub fn seeds(&mut self, message: MessageId, rule: Option<usize>) -> Vec<Recipe> {
        let requirement = rule.and_then(|rule| self.hir().rules[rule].requirement);
        let span = requirement.map(|number| self.hir().requirements[number].span);
        let mut seeds = Vec::new();
        for (file, ast) in self.generator.suite.files.iter().enumerate() {
            for item in &ast.items {
                let Item::Requirement(written) = item else { continue };
                for step in
                    written.examples.iter().filter(|_| Some(written.span) == span).flat_map(|example| &example.steps)
                {
                    if let ExampleStep::Send(packet) = step {
                        seeds.extend(self.stimulus(file, packet));
                    }
                }
            }
        }
        let mut named: Vec<_> = self.samples.iter().filter(|(_, sample)| sample.layers[0] == message).collect();
        // Those that stand beside the declaration are the most ordinary.
        named.sort_by_key(|(file, _)| *file != self.checker.written_message(message).0);
        seeds.extend(named.into_iter().map(|(_, sample)| sample.clone()));
        seeds.extend(self.bare(message));
        seeds
    }

    /// The packet with its innermost message a byte short of its fixed fields, written as the message around it.
    pub fn truncated(&mut self, recipe: &Recipe) -> Vec<Recipe> {
        let message = &self.hir().messages[recipe.layers[0]];
        let (Some(parent), Some(length)) =
            (message.parent.filter(|&parent| parent != FRAME), message.fixed.checked_sub(1))
        else {
            return Vec::new();
        };
        let (view, _) = self.view(parent);
        let payload = self.hir().messages[parent]
            .payload()
            .map(|field| self.checker.hir.node(Op::Field(field), Type::Bytes, &[view]));
        let bytes = self.build(recipe).zip(payload).and_then(|(built, payload)| {
            let [start, ..] = observe(self.hir(), payload, &[&built.frame]).ok()??;
            Some(built.frame.get(start as usize..)?.get(..length.into())?.to_vec())
        });
        let Some(bytes) = bytes else { return Vec::new() };

        let mut outer = Recipe { layers: recipe.layers[1..].to_vec(), fields: [].into() };
        for (owner, field, [value, ..]) in equations(&self.checker, recipe.layers[0]) {
            let depth = outer.layers.iter().position(|&layer| layer == owner).filter(|_| owner != FRAME);
            let depth = depth.or((owner == IP).then(|| outer.layers.len() - 2));
            outer.fields.extend(depth.map(|depth| ((depth, field), Content::Number(value))));
        }
        let inherited = recipe
            .fields
            .iter()
            .filter_map(|((depth, field), content)| Some(((depth.checked_sub(1)?, field.clone()), content.clone())));
        outer.fields.extend(inherited);
        outer.fields.insert((0, if parent == IP { "data" } else { "payload" }.into()), Content::Bytes(bytes));
        vec![outer]
    }
}
