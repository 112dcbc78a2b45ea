//! The `[equipment]` and `[[instance]]` tables of a profile.

use std::collections::BTreeMap;

use strum::VariantNames;

use super::device::parsed;
use super::item::Item;
use crate::{Equipment, Instance, Mistake, Operation, ParameterType};

pub fn equipment(kinds: Option<Item>, instances: Option<Item>) -> Result<Equipment, Mistake> {
    let mut equipment = Equipment::default();
    for kind in kinds.map_or(Ok(Vec::new()), |kinds| kinds.entries("a heading such as `[equipment.power]`"))? {
        let operations = kind.entries("one operation a line, as in cut = { outlet = \"number\" }")?;
        let operations = operations.into_iter().map(|item| Ok((item.key.to_owned(), operation(item)?)));
        equipment.kinds.insert(kind.key.to_owned(), operations.collect::<Result<_, _>>()?);
    }
    for table in instances.map_or(Ok(Vec::new()), Item::tables)? {
        let instance = instance(table, &equipment)?;
        equipment.instances.push(instance);
    }
    Ok(equipment)
}

fn operation(table: Item) -> Result<Operation, Mistake> {
    let types = format!("one of {}", ParameterType::VARIANTS.join(", "));
    let mut operation = Operation::default();
    for item in table.entries("its parameters in braces, as in { outlet = \"number\" }, or {} for none")? {
        let ty = parsed(item, &types)?;
        match item.key {
            "returns" if ty == ParameterType::Word => return Err(item.mistake("an operation cannot return a word")),
            "returns" => operation.returns = Some(ty),
            name if Equipment::CONTEXT.contains(&name) => {
                return Err(item.mistake(format!("every command has `{{{name}}}` already; rename this parameter")));
            }
            name => drop(operation.parameters.insert(name.to_owned(), ty)),
        }
    }
    Ok(operation)
}

fn instance(table: Item, equipment: &Equipment) -> Result<Instance, Mistake> {
    let entries = table.entries("`[[instance]]` above each instance")?;
    let kind = entries.iter().find(|item| item.key == "kind");
    let kind = kind.ok_or_else(|| table.mistake("this instance has no `kind`; add a line like kind = \"power\""))?;
    let name = kind.word("a kind of equipment")?;
    let undeclared = || kind.mistake(format!("no `[equipment.{name}]` says what this kind can do; add that table"));
    let operations = equipment.kinds.get(name).ok_or_else(undeclared)?;
    let mut instance = Instance { kind: name.to_owned(), name: name.to_owned(), ..Instance::default() };
    for &item in &entries {
        match item.key {
            "kind" => {}
            "name" => item.word("a name such as \"pdu-1\"")?.clone_into(&mut instance.name),
            "devices" => {
                let names = item.list("a list of devices' names")?.map(|name| name.word("a device's name"));
                instance.devices = names.map(|name| name.map(str::to_owned)).collect::<Result<_, _>>()?;
            }
            "ready" => instance.ready = Some(command(item, &Operation::default())?),
            "commands" => instance.commands = commands(item, operations)?,
            _ => return Err(item.unknown("kind, name, devices, ready, commands")),
        }
    }
    Ok(instance)
}

fn commands(table: Item, operations: &BTreeMap<String, Operation>) -> Result<BTreeMap<String, String>, Mistake> {
    let names = || operations.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    let read = |item: Item| {
        let operation = operations.get(item.key).ok_or_else(|| item.unknown(&names()))?;
        Ok((item.key.to_owned(), command(item, operation)?))
    };
    table.entries("`[instance.commands]`, with one command a line below it")?.into_iter().map(read).collect()
}

fn command(item: Item, operation: &Operation) -> Result<String, Mistake> {
    let command = item.text("a shell command in quotes")?;
    let known: Vec<&str> = operation.parameters.keys().map(String::as_str).chain(Equipment::CONTEXT).collect();
    match Instance::pieces(command).filter_map(|(_, hole)| hole).find(|hole| !known.contains(hole)) {
        Some(hole) => Err(item.mistake(format!("`{{{hole}}}` is no parameter; there are {}", known.join(", ")))),
        None => Ok(command.to_owned()),
    }
}
