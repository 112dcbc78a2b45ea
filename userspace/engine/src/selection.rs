//! Brings table entries into a routine's slots, and puts them back.

use crate::SECOND;
use crate::court::Court;
use crate::hearing::Hearing;
use crate::table::{Address, Writer};

/// What a gap made unknown, and still matters, is said again within this time: routers advertise at least so often.
const RELEARNING: u64 = 1800 * SECOND;

impl Hearing<'_> {
    /// Selects the one entry that a table without keys has for this packet's scope.
    #[inline(always)]
    pub fn select_only(&mut self, index: usize, slots: &mut [u64]) {
        let Court { tables, selected, habits, .. } = &mut *self.court;
        let table = &mut tables[index];
        if table.selected().is_some() || !self.owned || !table.is_small() {
            return self.select_large(index, slots);
        }
        let address = table.address(self.keys, self.keys.of(table.scope));
        habits[0] = Some(index as u32);
        table.selected_before = selected.replace(index);
        self.load::<true>(index, address, slots);
    }

    #[inline(never)]
    fn select_large(&mut self, index: usize, slots: &mut [u64]) {
        self.court.habits[1] = Some(index as u32);
        self.select(index, slots);
    }

    #[inline(never)]
    pub fn select(&mut self, index: usize, slots: &mut [u64]) {
        let table = &self.court.tables[index];
        if !self.holds(table.scope) {
            return table.clear_row(slots);
        }
        let key = &slots[self.rulebook.program.arguments..][..table.key_words];
        let address = table.address(self.keys, self.rulebook.hashing.key(self.keys, table.scope, key));
        match table.selected() {
            None => self.court.tables[index].selected_before = self.court.selected.replace(index),
            Some(selected) if selected == address => return,
            Some(_) => self.store(index, slots),
        }
        self.load::<false>(index, address, slots);
    }

    #[inline(always)]
    fn load<const SMALL: bool>(&mut self, index: usize, address: Address, slots: &mut [u64]) {
        let Some(writer) = self.court.tables[index].load::<SMALL>(address, slots, self.now) else { return };
        if self.court.coverage.is_calm_since(writer.time) {
            self.court.witness = Some((writer.frame, writer.time));
        } else {
            self.distrust(index, writer.frame, writer.time, slots);
        }
    }

    /// Takes back an entry that was just loaded, if a gap since then may have hidden a change to it.
    #[cold]
    fn distrust(&mut self, index: usize, frame: u64, written: u64, slots: &mut [u64]) {
        let (coverage, table) = (&self.court.coverage, &self.court.tables[index]);
        let (stale_until, reason) = coverage.stale_until(self.keys, self.packet.link.group, table.scope);
        if written > stale_until {
            return self.court.witness = Some((frame, written));
        }
        table.clear_row(slots);
        if self.now.saturating_sub(stale_until) < RELEARNING {
            self.court.forgot = Some(reason);
        }
    }

    pub fn select_longest(&mut self, table: usize, slots: &mut [u64]) -> bool {
        let program = &self.rulebook.program;
        let declared = &program.tables[table];
        let prefix = program.arguments + declared.key_words - 3;
        let address = u128::from(slots[prefix]) << 64 | u128::from(slots[prefix + 1]);
        let shortest = if wirejudge_wire::address([slots[prefix], slots[prefix + 1]]).is_ipv4() { 96 } else { 0 };
        (shortest..=128).rev().any(|length: u32| {
            let network = address & !u128::MAX.unbounded_shr(length);
            slots[prefix..][..3].copy_from_slice(&[(network >> 64) as u64, network as u64, length.into()]);
            self.select(table, slots);
            slots[declared.row..][..declared.words].iter().any(|&word| word != 0)
        })
    }

    /// Ends all selections, and stores what was changed.
    #[inline(always)]
    pub fn store_all(&mut self, slots: &mut [u64]) {
        let mut next = self.court.selected.take();
        while let Some(table) = next {
            next = self.court.tables[table].selected_before;
            self.store(table, slots);
        }
    }

    /// Puts back the selected entry, if it was changed.
    #[inline(always)]
    fn store(&mut self, table: usize, slots: &mut [u64]) {
        let writer = || Writer { time: self.now, frame: self.frame, subject: self.from_subject };
        if let Some(key) = self.court.tables[table].store(slots, writer) {
            if !self.court.anteroom.is_empty() {
                self.court.anteroom.changed((table, key), self.captured.record.port.id);
            }
            self.shelve();
        }
    }
}
