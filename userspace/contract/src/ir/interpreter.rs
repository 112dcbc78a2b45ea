//! Runs the IR as it stands: the reference for the compiled code, and how rare events are judged.

use std::ops::ControlFlow;

use wirejudge_wire::Packet;

use super::{Block, Expr, Host, Memory, Operand, Recorder, Routine, Stmt, walk};

/// What the interpreter has done of one routine. It tells when compiling pays, and which parts are worth it.
#[derive(Clone, Debug, Default)]
pub struct Usage {
    pub statements: u64,
    /// For each [`Stmt::If`], whether its first and its second block have run.
    pub ran: Vec<[bool; 2]>,
    /// Set while a run is taken as a sample.
    pub recorder: Option<Recorder>,
}

impl Usage {
    pub fn of(routine: &Routine) -> Self {
        Self { statements: 0, ran: vec![[false; 2]; routine.branches as usize], recorder: None }
    }

    /// As if all but the rare blocks had run.
    pub fn expected(routine: &Routine) -> Self {
        let mut usage = Self::of(routine);
        walk(&routine.body, &mut |statement| {
            if let Stmt::If { number, rare, .. } = *statement {
                usage.ran[number as usize] = [!rare, true];
            }
        });
        usage
    }
}

/// Runs a routine's body or one of its blocks. Says whether it ended in a break.
pub fn interpret(
    routine: &Routine,
    block: &Block,
    memory: Memory<'_>,
    host: &mut dyn Host<'_>,
    usage: &mut Usage,
) -> ControlFlow<()> {
    let (frame, packet) = host.event();
    Interpreter { routine, frame, packet, memory, host, usage }.run(block)
}

struct Interpreter<'a, 'event> {
    routine: &'a Routine,
    frame: &'event [u8],
    packet: &'event Packet,
    memory: Memory<'a>,
    host: &'a mut dyn Host<'event>,
    usage: &'a mut Usage,
}

impl Interpreter<'_, '_> {
    fn run(&mut self, block: &Block) -> ControlFlow<()> {
        self.usage.statements += block.len() as u64;
        for statement in block {
            match statement {
                Stmt::Set(register, expr) => self.memory.registers[register.0 as usize] = self.evaluate(*expr),
                Stmt::Store(slot, value) => self.memory.slots[*slot as usize] = self.get(*value),
                Stmt::Count(counter) => self.memory.counters[*counter as usize] += 1,
                Stmt::Call(call) => self.host.call(&self.routine.calls[*call as usize], self.memory.slots),
                Stmt::If { number, condition, blocks, .. } => {
                    let taken = usize::from(self.get(*condition) == 0);
                    self.usage.ran[*number as usize][taken] = true;
                    self.run(&blocks[taken])?;
                }
                Stmt::Loop(body) => while self.run(body).is_continue() {},
                Stmt::Break => return ControlFlow::Break(()),
            }
            if let Some(recorder) = &mut self.usage.recorder {
                recorder.note(self.routine, statement, self.memory.registers);
            }
        }
        ControlFlow::Continue(())
    }

    #[inline]
    fn evaluate(&self, expr: Expr) -> u64 {
        let big_endian = |bytes: &[u8]| bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte));
        match expr {
            Expr::Copy(value) => self.get(value),
            Expr::Binary(op, a, b) => op.apply(self.get(a), self.get(b)),
            Expr::Select(condition, a, b) => self.get(if self.get(condition) == 0 { b } else { a }),
            Expr::Read { at, span, offset, size } => {
                let header = self.frame.get(self.get(at) as usize..).and_then(|rest| rest.get(..span.into()));
                header.map_or(0, |header| big_endian(&header[offset.into()..][..size.into()]))
            }
            Expr::Fact { offset, size } => {
                let bytes = &bytemuck::bytes_of(self.packet)[offset.into()..][..size.into()];
                match size {
                    1 => bytes[0].into(),
                    2 => bytemuck::pod_read_unaligned::<u16>(bytes).into(),
                    4 => bytemuck::pod_read_unaligned::<u32>(bytes).into(),
                    _ => bytemuck::pod_read_unaligned(bytes),
                }
            }
            Expr::Captured => self.frame.len() as u64,
            Expr::Slot(slot) => self.memory.slots[slot as usize],
        }
    }

    #[inline]
    fn get(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Reg(register) => self.memory.registers[register.0 as usize],
            Operand::Const(value) => value,
        }
    }
}
