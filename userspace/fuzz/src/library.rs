//! Cuts the library into small sound pieces: one rule or test each, with just the declarations that it rests on.

use std::collections::{BTreeMap, BTreeSet};

/// Between the files of one piece.
pub const NEXT_FILE: &str = "\u{c}";

/// A declaration, a rule or a test.
struct Item<'a> {
    file: usize,
    keyword: &'a str,
    text: String,
}

pub struct Library<'a> {
    /// For each file, its own protocol and then those that it uses.
    protocols: Vec<Vec<&'a str>>,
    items: Vec<Item<'a>>,
    /// By protocol and name.
    named: BTreeMap<(&'a str, &'a str), Vec<usize>>,
}

impl<'a> Library<'a> {
    pub fn new(files: &'a [String]) -> Self {
        let mut library = Self { protocols: vec![Vec::new(); files.len()], items: Vec::new(), named: BTreeMap::new() };
        for (file, text) in files.iter().enumerate() {
            for line in text.lines().filter_map(|line| line.split("//").next()).filter(|line| !line.trim().is_empty()) {
                library.add_line(file, line);
            }
        }
        library
    }

    fn add_line(&mut self, file: usize, line: &'a str) {
        let mut words = line.split([' ', ',', '(', ':']).filter(|word| !word.is_empty());
        match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
            _ if !line.starts_with(char::is_alphabetic) => {}
            ("protocol" | "use", name) => return self.protocols[file].extend([name].into_iter().chain(words)),
            ("for" | "when" | "let", _) => {}
            (keyword, name) => {
                if keyword != "on" {
                    self.named.entry((self.protocols[file][0], name)).or_default().push(self.items.len());
                }
                self.items.push(Item { file, keyword, text: String::new() });
            }
        }
        let text = &mut self.items.last_mut().expect("a file begins with an item").text;
        *text += &(line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n");
    }

    /// One for each item that begins with one of these keywords.
    pub fn pieces(&self, keywords: &[&str]) -> Vec<String> {
        (0..self.items.len())
            .filter(|&root| keywords.contains(&self.items[root].keyword))
            .map(|root| self.piece(root))
            .collect()
    }

    fn piece(&self, root: usize) -> String {
        let mut files = BTreeMap::<_, String>::new();
        for item in self.closure(root).into_iter().map(|index| &self.items[index]) {
            let protocols = &self.protocols[item.file];
            for used in protocols.chunks(1) {
                files.entry((used, false)).or_default();
            }
            *files.entry((protocols, ["test", "atom"].contains(&item.keyword))).or_default() += &item.text;
        }
        let file =
            |((protocols, _), items): ((&[&str], _), String)| format!("protocol {}\n{items}", protocols.join("\nuse "));
        files.into_iter().map(file).collect::<Vec<_>>().join(NEXT_FILE)
    }

    fn closure(&self, root: usize) -> BTreeSet<usize> {
        let named = |protocol, name| self.named.get(&(protocol, name)).into_iter().flatten().copied();
        // Examples are built in these without naming them.
        let mut left: Vec<_> = named("ipv4", "ipv4").chain(named("ipv6", "ipv6")).chain([root]).collect();
        let mut found = BTreeSet::new();
        while let Some(index) = left.pop() {
            if !found.insert(index) {
                continue;
            }
            let Item { file, text, .. } = &self.items[index];
            let protocols = &self.protocols[*file];
            for word in
                text.split('"').step_by(2).flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_'))
            {
                let namesakes = protocols.iter().flat_map(|protocol| named(protocol, word));
                left.extend(
                    namesakes.filter(|&other| !["must", "should", "may", "test"].contains(&self.items[other].keyword)),
                );
            }
            for purpose in
                text.lines().filter_map(|line| line.strip_prefix("purpose ")).flat_map(|ids| ids.split([' ', ',']))
            {
                let (protocol, id) = purpose.split_once('.').unwrap_or_default();
                left.extend(named(protocols[0], purpose).chain(named(protocol, id)));
            }
        }
        found
    }
}
