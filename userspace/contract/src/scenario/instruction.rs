//! The steps that instruct equipment, and that have the agent make a call.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use wirejudge_model::{NodePattern, Operation, ParameterType, is_plain_word};
use wirejudge_wire::address_words;

use super::perform::{Halt, Outcome, Performer, Strand};
use super::{Instruction, Request};
use crate::check::{Binding, ScopeId};
use crate::diagnostic::Diagnostic;
use crate::example::{build_bytes, build_frame};
use crate::hir::{Type, Words};
use crate::syntax::ast::Expr;
use crate::syntax::script;

impl<'a> Performer<'_, 'a> {
    pub async fn instruct(&self, strand: &mut Strand, ast: &'a script::Instruction) -> Outcome<Option<Binding<'a>>> {
        let (kind, name) = (ast.kind.text.clone(), ast.operation.text.clone());
        let missing = || Halt::Trouble(format!("the profile has no operation `{kind}.{name}`"));
        let operation = self.suite.equipment.operation(&kind, &name).ok_or_else(missing)?;
        let arguments = self.arguments(strand.scope, ast, operation)?;
        let instruction = Instruction { kind: kind.clone(), operation: name.clone(), arguments };
        let answer = self.request(strand, Request::Instruct(instruction)).await?;
        let returned = |ty| {
            let value = read(ty, answer.trim()).or(self.rehearsing.then_some([0; 3]));
            let unreadable = || Halt::Trouble(format!("`{kind}.{name}` gave {:.60?}, which is no {ty}", answer.trim()));
            Ok(Binding::Value(type_of(ty), value.ok_or_else(unreadable)?))
        };
        operation.returns.map(returned).transpose()
    }

    pub async fn call(&self, strand: &mut Strand, call: &'a Expr) -> Outcome {
        let (frame, _) = build_frame(&mut self.checker(), strand.scope, call)?;
        if frame[..12] != [0; 12] {
            let error = Diagnostic::at(call.span, "this is a packet, and no call");
            return Err(error.help("`send` it, or call one of the packets of `socket`, such as `open`").into());
        }
        let start = self.now();
        self.request(strand, Request::Call(frame)).await?;
        self.collect_reactions(start).await;
        Ok(())
    }

    async fn request(&self, strand: &mut Strand, request: Request) -> Outcome<String> {
        self.begin_stimulus(strand);
        let number = self.stage().request(request).map_err(Halt::Trouble)?;
        let answer = self.until(Duration::MAX, || self.stage().answer(number)).await;
        answer.unwrap_or_else(|| Ok(String::new())).map_err(Halt::Trouble)
    }

    fn arguments(
        &self,
        scope: ScopeId,
        ast: &'a script::Instruction,
        operation: &Operation,
    ) -> Outcome<BTreeMap<String, String>> {
        let signature: Vec<_> = operation.parameters.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
        let help = format!("the profile declares `{}({})`", ast.operation.text, signature.join(", "));
        let mut arguments = BTreeMap::new();
        for argument in &ast.arguments {
            let parameter =
                argument.label.as_ref().and_then(|label| operation.parameters.get_key_value(&label.field.text));
            let unknown = || Diagnostic::at(argument.value.span, "the operation has no such parameter").help(&help);
            let (name, &ty) = parameter.ok_or_else(unknown)?;
            arguments.insert(name.clone(), self.argument(scope, &argument.value, ty)?);
        }
        match operation.parameters.keys().find(|name| !arguments.contains_key(*name)) {
            Some(name) => Err(Diagnostic::at(ast.operation.span, format!("`{name}` is missing")).help(help).into()),
            None => Ok(arguments),
        }
    }

    /// A duration is given in milliseconds.
    fn argument(&self, scope: ScopeId, expr: &'a Expr, ty: ParameterType) -> Outcome<String> {
        let mut checker = self.checker();
        let text = if ty == ParameterType::Word {
            String::from_utf8_lossy(&build_bytes(&mut checker, scope, expr)?).into_owned()
        } else {
            let words = checker.value_of(scope, expr, type_of(ty))?;
            if ty == ParameterType::Duration {
                (words[0] as i64 / 1_000_000).to_string()
            } else {
                checker.show(type_of(ty), words)
            }
        };
        if is_plain_word(&text) || text.parse::<i64>().is_ok() {
            return Ok(text);
        }
        let error = Diagnostic::at(expr.span, "a shell or a program could take this for more than a word");
        Err(error.help("use letters, digits and _.:/@+,- and do not start with a dash").into())
    }
}

fn type_of(ty: ParameterType) -> Type {
    match ty {
        ParameterType::Bool => Type::Bool,
        ParameterType::Number => Type::Int,
        ParameterType::Address => Type::Address,
        ParameterType::Prefix => Type::Prefix,
        ParameterType::Mac => Type::Mac,
        ParameterType::Duration => Type::Duration,
        ParameterType::Word => Type::Bytes,
    }
}

/// What a command printed, as a value.
fn read(ty: ParameterType, text: &str) -> Option<Words> {
    let word = |word: u64| [word, 0, 0];
    let with_length = |address: IpAddr, length: u8| {
        let [high, low] = address_words(address);
        [high, low, length.into()]
    };
    match (ty, text.parse()) {
        (ParameterType::Bool, _) => text.parse::<bool>().ok().map(|truth| word(truth.into())),
        (ParameterType::Number, _) => text.parse::<i64>().ok().map(|number| word(number as u64)),
        (ParameterType::Duration, _) => text.parse::<u64>().ok()?.checked_mul(1_000_000).map(word),
        (ParameterType::Address, _) => text.parse().ok().map(|address| with_length(address, 0)),
        (ParameterType::Mac, Ok(NodePattern::Mac(mac))) => Some(word(mac.0)),
        (ParameterType::Prefix, Ok(NodePattern::Prefix(net))) => {
            Some(with_length(net.addr(), 128 - net.max_prefix_len() + net.prefix_len()))
        }
        _ => None,
    }
}
