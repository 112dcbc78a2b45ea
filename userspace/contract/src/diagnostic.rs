//! Errors and warnings that point at the source and say what to do.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::source::{Sources, Span};

pub(crate) type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    pub span: Option<Span>,
    pub help: Option<String>,
    /// The call through which a mistake in a function came to light.
    call: Option<Span>,
    warning: bool,
}

impl Diagnostic {
    pub fn at(span: Span, message: impl Into<String>) -> Self {
        Self { span: Some(span), ..Self::unplaced(message) }
    }

    pub fn unplaced(message: impl Into<String>) -> Self {
        Self { message: message.into(), span: None, help: None, call: None, warning: false }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn warning(self) -> Self {
        Self { warning: true, ..self }
    }

    pub(crate) fn called_at(self, call: Span) -> Self {
        Self { call: Some(call), ..self }
    }

    /// Suggests the candidate that `name` is most likely a slip for, if there is one.
    pub fn suggest<'a>(self, name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        let name = name.to_lowercase();
        let near = candidates.into_iter().filter(|candidate| candidate.len().abs_diff(name.len()) < 8);
        let nearest = near.map(|candidate| (strsim::damerau_levenshtein(&name, candidate), candidate)).min();
        match nearest {
            Some((distance, candidate)) if distance <= name.len().div_ceil(3) => {
                self.help(format!("did you mean `{candidate}`?"))
            }
            _ => self,
        }
    }

    /// In the manner of rustc, with control characters made visible.
    pub fn render(&self, sources: &Sources) -> String {
        let level = if self.warning { Level::WARNING } else { Level::ERROR };
        let snippet = |span: Span, kind: AnnotationKind, label: Option<&'static str>| {
            let file = &sources.files[span.file as usize];
            let annotation = kind.span(span.start as usize..span.end as usize).label(label);
            Snippet::source(&*file.text).path(&file.name).annotation(annotation)
        };
        let help = self.help.as_ref().map(|help| format!("{help:.4000}").replace(char::is_control, " "));
        let group = Group::with_title(level.primary_title(&self.message))
            .elements(self.span.map(|span| snippet(span, AnnotationKind::Primary, None)))
            .elements(self.call.map(|span| snippet(span, AnnotationKind::Context, Some("called here"))))
            .elements(help.map(|help| Level::HELP.message(help)));
        Renderer::plain().render(&[group])
    }
}
