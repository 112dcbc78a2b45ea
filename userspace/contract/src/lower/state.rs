//! Lowers reading and changing tables and timers. The engine copies an entry into its table's row of slots and back.

use wirejudge_model::Reason;

use super::Lowerer;
use super::value::{Value, ZERO, because};
use crate::hir::{Cell, Id, Op, Packed, Storage, Type};
use crate::ir::{BinOp, Operand, Stmt, low_bits};
use crate::program::{Call, MachineRequest, slot};

/// One side of the entry that is in a table's row.
#[derive(Clone, Copy)]
struct Row {
    table: usize,
    first_slot: u32,
    /// The doubt about the key.
    doubt: Operand,
}

impl<'a> Lowerer<'a> {
    /// Loads an entry, unless an enclosing block has and it is certainly still there.
    pub(super) fn select_key(&mut self, table: usize, key: Vec<Operand>) {
        let count = self.selections.entry(table).or_default();
        let wanted = (table, key, *count);
        // A later part of a loop may load another entry before this part runs again.
        let outermost = self.scopes.iter().rposition(|scope| scope.repeats && !wanted.1.is_empty()).unwrap_or(0);
        if self.scopes[outermost..].iter().any(|scope| scope.selected.contains(&wanted)) {
            return;
        }
        let (_, key, _) = wanted;
        *count += u32::from(!key.is_empty());
        let count = *count;
        self.call(if key.is_empty() { Call::SelectKeyless(table) } else { Call::Select(table) }, &key);
        self.scope().selected.push((table, key, count));
    }

    fn select(&mut self, entry: Id) -> Row {
        let node = &self.hir[entry];
        let (Type::Entry(table), Op::Const([side, ..])) = (node.ty, self.hir[node.args[1]].op) else {
            unreachable!("an entry has a table and a constant side")
        };
        let (key, doubt) = self.key(node.args[2..].iter().copied());
        self.select_key(table, key);
        Row {
            table,
            first_slot: self.program.tables[table].row as u32 + side as u32 * self.hir.tables[table].words,
            doubt,
        }
    }

    pub(super) fn longest_prefix(&mut self, table: usize, keys: &[Id]) -> Value {
        let (mut key, doubt) = self.key(keys.iter().copied());
        key.push(ZERO);
        self.call(Call::Longest(table), &key);
        *self.selections.entry(table).or_default() += 1;
        let prefix = (self.program.arguments + key.len() - Type::Prefix.words()) as u32;
        let words = [0, 1, 2].map(|word| self.b.load(prefix + word));
        let found = self.result(0);
        let missing = self.b.select(found, 0, because(Reason::UnknownState));
        Value::new(&words, self.b.or(doubt, missing))
    }

    fn locate(&mut self, stored: Id) -> (Row, &'a Storage) {
        let Op::Stored(column) = self.hir[stored].op else { unreachable!("only a field of a table is stored") };
        let row = self.select(self.hir[stored].args[0]);
        (row, &self.hir.tables[row.table].columns[column].storage)
    }

    pub(super) fn read_stored(&mut self, stored: Id) -> Value {
        let (row, storage) = self.locate(stored);
        let (known, words) = match storage {
            Storage::Plain(packed) => self.unpack(row, packed),
            Storage::Set { members, overflowed, .. } => {
                let (known, mut words) = self.unpack(row, overflowed);
                for member in members {
                    let (taken, member) = self.unpack(row, member);
                    words.extend([taken].into_iter().chain(member));
                }
                (known, words)
            }
            Storage::Machine(_) => {
                self.ask_machine(stored, row, MachineRequest::States, &[]);
                (Operand::Const(1), vec![self.result(0)])
            }
        };
        let unknown = self.b.select(known, 0, because(Reason::UnknownState));
        Value::new(&words, self.b.or(row.doubt, unknown))
    }

    pub(super) fn doubt_about_set(&mut self, set: Id) -> Operand {
        if !matches!(self.hir[set].op, Op::Stored(_)) {
            return self.evaluate(set).doubt;
        }
        let (row, Storage::Set { overflowed, .. }) = self.locate(set) else { return ZERO };
        let (known, _) = self.unpack(row, overflowed);
        let unknown = self.b.select(known, 0, because(Reason::UnknownState));
        self.b.or(row.doubt, unknown)
    }

    pub(super) fn allows(&mut self, stored: Id, event: usize) -> Value {
        let (row, _) = self.locate(stored);
        self.ask_machine(stored, row, MachineRequest::Allows(event), &[]);
        Value::word(self.result(0), row.doubt)
    }

    fn ask_machine(&mut self, stored: Id, row: Row, request: MachineRequest, arguments: &[Operand]) {
        if let (Op::Stored(column), Type::States(machine)) = (self.hir[stored].op, self.type_of(stored))
            && let Storage::Machine(word) = self.hir.tables[row.table].columns[column].storage
        {
            self.call(Call::Machine { machine, slot: row.first_slot + word, request }, arguments);
        }
    }

    /// Changes the selected entry, unless its key is unknown.
    fn change(&mut self, row: Row, body: impl FnOnce(&mut Self)) {
        self.unless(row.doubt, |this| {
            body(this);
            this.b.push(Stmt::Store(this.program.tables[row.table].row as u32 - 1, Operand::Const(1)));
        });
        self.epoch += 1;
    }

    pub(super) fn assign(&mut self, stored: Id, value: Id) {
        if self.uncertainty != ZERO {
            return self.forget(stored);
        }
        let value = self.evaluate(value);
        let (row, Storage::Plain(packed)) = self.locate(stored) else { return };
        self.change(row, |this| {
            let known = this.storable(&value, this.type_of(stored), packed);
            let unknown = this.b.not(known);
            let clear = |this: &mut Self| this.pack(row, packed, ZERO, &value.words);
            this.branch(unknown, true, clear, |this| this.pack(row, packed, Operand::Const(1), &value.words));
        });
    }

    /// Whether a value is known, is certain to be written, and fits its place.
    fn storable(&mut self, value: &Value, ty: Type, packed: &Packed) -> Operand {
        let excess = if ty == Type::Int { self.b.and(value.first(), !low_bits(packed.words[0].width)) } else { ZERO };
        let trouble = [self.uncertainty, excess].into_iter().fold(value.doubt, |any, next| self.b.either(any, next));
        self.b.not(trouble)
    }

    /// A new member goes first and moves the others down as far as the first free place; the oldest may fall out.
    pub(super) fn insert(&mut self, set: Id, value: Id) {
        let value = self.evaluate(value);
        let (row, Storage::Set { element, members, overflowed }) = self.locate(set) else { return };
        self.change(row, |this| {
            let (written, _) = this.unpack(row, overflowed);
            let storable = this.storable(&value, *element, &members[0]);
            let insert = |this: &mut Self, places| this.insert_among(row, places, overflowed, &value, storable);
            this.branch(written, false, |this| insert(this, members), |this| insert(this, &members[..1]));
        });
    }

    fn insert_among(&mut self, row: Row, places: &[Packed], overflowed: &Packed, value: &Value, storable: Operand) {
        let held: Vec<_> = places.iter().map(|place| self.unpack(row, place)).collect();
        let matches: Vec<_> = held.iter().map(|held| self.holds(held, value)).collect();
        let present = self.any_of(matches);
        let mut moving = self.b.select(present, 0, storable);
        let mut incoming = value.words.to_vec();
        for (place, (taken, words)) in places.iter().zip(held) {
            self.when(moving, |this| this.pack(row, place, Operand::Const(1), &incoming));
            (moving, incoming) = (self.b.and(moving, taken), words);
        }
        let missed = self.b.not(storable);
        let incomplete = self.b.or(moving, missed);
        self.mark_incomplete(row, overflowed, incomplete);
    }

    pub(super) fn remove(&mut self, set: Id, value: Id) {
        let value = self.evaluate(value);
        let (row, Storage::Set { members, overflowed, .. }) = self.locate(set) else { return };
        self.change(row, |this| {
            for member in members {
                let held = this.unpack(row, member);
                let found = this.holds(&held, &value);
                let gone = this.b.or(found, value.doubt);
                this.when(gone, |this| this.pack(row, member, ZERO, &value.words));
            }
            let unsure = this.b.or(value.doubt, this.uncertainty);
            let unsure = this.b.binary(BinOp::Ne, unsure, 0);
            this.mark_incomplete(row, overflowed, unsure);
        });
    }

    fn holds(&mut self, (taken, words): &(Operand, Vec<Operand>), value: &Value) -> Operand {
        let same = self.equal(words, &value.words);
        self.b.and(*taken, same)
    }

    fn mark_incomplete(&mut self, row: Row, overflowed: &Packed, incomplete: Operand) {
        let (_, before) = self.unpack(row, overflowed);
        let after = self.b.or(before[0], incomplete);
        self.pack(row, overflowed, Operand::Const(1), &[after]);
    }

    pub(super) fn advance(&mut self, stored: Id, event: usize) {
        let (row, _) = self.locate(stored);
        self.change(row, |this| this.ask_machine(stored, row, MachineRequest::Step(event), &[this.uncertainty]));
    }

    pub(super) fn forget(&mut self, target: Id) {
        let clear = |this: &mut Self, first: u32, words: u32| {
            (first..first + words).for_each(|slot| this.b.push(Stmt::Store(slot, ZERO)));
        };
        if self.hir[target].op == Op::Entry {
            let row = self.select(target);
            return self.change(row, |this| clear(this, row.first_slot, this.hir.tables[row.table].words));
        }
        let (row, storage) = self.locate(target);
        self.change(row, |this| match (storage, this.type_of(target)) {
            (Storage::Machine(word), Type::States(machine)) => {
                clear(this, row.first_slot + word, this.hir.machines[machine].words() as u32);
            }
            (Storage::Set { members, overflowed, .. }, _) => {
                members.iter().chain([overflowed]).for_each(|packed| this.pack(row, packed, ZERO, &[ZERO; 3]));
            }
            (Storage::Plain(packed), _) => this.pack(row, packed, ZERO, &[ZERO; 3]),
            (Storage::Machine(_), _) => {}
        });
    }

    /// Whether a stored value is known, and its words.
    fn unpack(&mut self, row: Row, packed: &Packed) -> (Operand, Vec<Operand>) {
        let mut read = |cell: &Cell| {
            let word = self.b.load(row.first_slot + cell.word);
            self.b.bits(word, cell.shift, cell.width)
        };
        (read(&packed.known), packed.words.iter().map(read).collect())
    }

    /// An unknown value is stored as zeros, so that an entry of which nothing is known takes no room.
    fn pack(&mut self, row: Row, packed: &Packed, known: Operand, words: &[Operand]) {
        let mut cells: Vec<(Cell, Operand)> =
            packed.words.iter().zip(words).map(|(&cell, &word)| (cell, self.b.select(known, word, 0))).collect();
        cells.push((packed.known, known));
        cells.sort_by_key(|(cell, _)| cell.word);
        for neighbours in cells.chunk_by(|a, b| a.0.word == b.0.word) {
            let slot = row.first_slot + neighbours[0].0.word;
            let mask: u64 = neighbours.iter().map(|(cell, _)| low_bits(cell.width) << cell.shift).sum();
            let before = self.b.load(slot);
            let mut after = self.b.and(before, !mask);
            for &(cell, word) in neighbours {
                let word = self.b.and(word, low_bits(cell.width));
                let placed = self.b.binary(BinOp::Shl, word, u64::from(cell.shift));
                after = self.b.or(after, placed);
            }
            self.b.push(Stmt::Store(slot, after));
        }
    }

    /// A timer's site, its key, and the doubt about the key.
    fn timer(&mut self, timer: Id) -> (usize, Vec<Operand>, Operand) {
        let Type::Timer(site) = self.type_of(timer) else { unreachable!("the checker made this a timer") };
        let (key, doubt) = self.key(self.hir[timer].args[1..].iter().copied());
        (site, key, doubt)
    }

    /// `running` is false also when we missed the start; `due` is unknown unless the timer is running.
    pub(super) fn inspect_timer(&mut self, timer: Id, due: bool) -> Value {
        let (site, key, doubt) = self.timer(timer);
        let [running, earliest] = [0, 0].map(|initial| self.b.variable(initial));
        let any = self.b.load(self.program.sites[site].watches[0].watching as u32);
        self.when(any, |this| {
            this.call(Call::Inspect(site), &key);
            for (index, variable) in [(0, running), (1, earliest)] {
                let result = this.result(index);
                this.b.set(variable, result);
            }
        });
        let (running, earliest) = (self.b.get(running), self.b.get(earliest));
        if !due {
            return Value::word(running, doubt);
        }
        let (now, stopped) = (self.b.load(slot::NOW), self.b.select(running, 0, because(Reason::UnknownState)));
        Value::word(self.b.binary(BinOp::Le, earliest, now), self.b.or(doubt, stopped))
    }

    /// A timer that may or may not have been started, or for an unknown time, is stopped instead.
    pub(super) fn start_timer(&mut self, timer: Id, earliest: Id, latest: Id) {
        let (site, key, doubt) = self.timer(timer);
        let (window, unsure) = self.key([earliest, latest]);
        let unsure = self.b.or(unsure, self.uncertainty);
        self.unless(doubt, |this| {
            this.call(Call::Open(site), &[&[unsure, ZERO, ZERO], &window[..], &key, &key].concat());
        });
        self.epoch += 1;
    }

    pub(super) fn cancel_timer(&mut self, timer: Id) {
        let (site, key, doubt) = self.timer(timer);
        self.unless(doubt, |this| this.call(Call::Cancel(site), &key));
        self.epoch += 1;
    }
}
