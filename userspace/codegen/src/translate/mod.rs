//! Translates a routine into Cranelift's IR, checking on the way that it stays within its memory.

mod expression;

use std::mem::offset_of;
use std::sync::Arc;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, AbiParam, FuncRef, InstBuilder, MemFlagsData, SigRef, Signature, Type, Value};
use cranelift_codegen::isa::{CallConv, TargetFrontendConfig};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use wirejudge_contract::ir::{BinOp, Block, Expr, Operand, Reg, Routine, Stmt, Usage, walk};
use wirejudge_contract::program::Call;

use crate::Error;
use crate::detour::{self, Detour, Source};
use crate::native::Services;

/// One condition becomes at most this many branches.
const MOST_BRANCHES: u32 = 32;

#[derive(Clone, Copy)]
enum Register {
    /// Not assigned yet, or out of scope.
    Unset,
    /// Computed only where it is first needed.
    Pure(Expr, Option<Value>),
    Single(Value),
    Mutable(Variable),
}

struct Parameters {
    frame: Value,
    captured: Value,
    packet: Value,
    slots: Value,
    counters: Value,
    services: Value,
}

struct Translator<'a> {
    f: FunctionBuilder<'a>,
    parameters: Parameters,
    serve: SigRef,
    gate: FuncRef,
    routine: &'a Routine,
    usage: &'a Usage,
    assignments: Vec<u32>,
    registers: Vec<Register>,
    /// The pure registers that have been computed, the latest last.
    computed: Vec<Reg>,
    loop_exits: Vec<ir::Block>,
    /// Whether the code being translated seldom runs, so that it is laid out apart from the rest.
    cold: bool,
    detours: Vec<Arc<Block>>,
}

pub fn signature(params: &[Type], convention: CallConv) -> Signature {
    Signature { params: params.iter().map(|&ty| AbiParam::new(ty)).collect(), ..Signature::new(convention) }
}

/// Starts a function, and gives its parameters.
pub fn begin<const N: usize>(f: &mut FunctionBuilder<'_>) -> [Value; N] {
    let entry = f.create_block();
    f.append_block_params_for_function_params(entry);
    f.switch_to_block(entry);
    f.seal_block(entry);
    std::array::from_fn(|index| f.block_params(entry)[index])
}

/// Gives the function's detours.
pub fn translate(
    routine: &Routine,
    usage: &Usage,
    gate: FuncRef,
    function: &mut ir::Function,
    target: TargetFrontendConfig,
) -> Result<Vec<Arc<Block>>, Error> {
    if target.pointer_type() != I64 {
        return Err(Error::Backend("only 64-bit processors are supported".into()));
    }
    function.signature = signature(&[I64; 6], target.default_call_conv);
    function.signature.returns.push(AbiParam::new(I64));
    let mut context = FunctionBuilderContext::new();
    let mut f = FunctionBuilder::new(function, &mut context);
    let [frame, captured, packet, slots, counters, services] = begin(&mut f);

    let registers = routine.registers as usize;
    let mut assignments = vec![0; registers];
    walk(&routine.body, &mut |statement| {
        if let Stmt::Set(register, _) = statement {
            assignments[register.0 as usize] += 1;
        }
    });
    let mut translator = Translator {
        parameters: Parameters { frame, captured, packet, slots, counters, services },
        serve: f.import_signature(signature(&[I64; 2], target.default_call_conv)),
        gate,
        routine,
        usage,
        assignments,
        registers: vec![Register::Unset; registers],
        computed: Vec::new(),
        loop_exits: Vec::new(),
        cold: false,
        detours: Vec::new(),
        f,
    };
    let endings = [(); 2].map(|()| translator.f.create_block());
    translator.loop_exits.push(endings[1]);
    translator.block(&routine.body, endings[0])?;
    for (ending, broke) in endings.into_iter().zip(0..) {
        translator.enter(ending);
        let broke = translator.constant(broke);
        translator.f.ins().return_(&[broke]);
    }
    translator.f.finalize(target);
    Ok(translator.detours)
}

impl Translator<'_> {
    /// Translates a block, and goes on to `next` unless it breaks out of a loop.
    fn block(&mut self, block: &Block, mut next: ir::Block) -> Result<(), Error> {
        self.aside(|this| {
            for statement in block {
                if *statement == Stmt::Break {
                    next = this.loop_exit();
                    break;
                }
                this.statement(statement)?;
            }
            this.f.ins().jump(next, &[]);
            Ok(())
        })?;
        for statement in block {
            if let Stmt::Set(register, _) = statement
                && self.assignments[register.0 as usize] == 1
            {
                self.registers[register.0 as usize] = Register::Unset;
            }
        }
        Ok(())
    }

    /// Translates code that does not always run before what follows, which so cannot use the values it computes.
    fn aside(&mut self, code: impl FnOnce(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        let before = self.computed.len();
        code(self)?;
        for register in self.computed.drain(before..) {
            if let Register::Pure(_, value) = &mut self.registers[register.0 as usize] {
                *value = None;
            }
        }
        Ok(())
    }

    fn loop_exit(&self) -> ir::Block {
        *self.loop_exits.last().expect("the routine itself can be left")
    }

    /// Continues in a block that nothing more will jump to.
    fn enter(&mut self, block: ir::Block) {
        self.f.seal_block(block);
        self.f.switch_to_block(block);
        if self.cold {
            self.f.set_cold_block(block);
        }
    }

    fn statement(&mut self, statement: &Stmt) -> Result<(), Error> {
        let Parameters { slots, counters, services, .. } = self.parameters;
        match *statement {
            Stmt::Set(register, expr) => self.assign(register, expr)?,
            Stmt::Store(slot, value) => {
                let (value, offset) = (self.operand(value)?, word_offset(slot, self.routine.slots)?);
                self.f.ins().store(MemFlagsData::trusted(), value, slots, offset);
            }
            Stmt::Count(counter) => {
                let offset = word_offset(counter, self.routine.counters.len())?;
                let (count, one) = (self.load(counters, offset), self.constant(1));
                let count = self.f.ins().iadd(count, one);
                self.f.ins().store(MemFlagsData::trusted(), count, counters, offset);
            }
            Stmt::Call(call) => {
                let (service, argument) = match self.routine.calls.get(call as usize) {
                    Some(&Call::SelectKeyless(table)) => (offset_of!(Services, select_keyless), table as u64),
                    Some(call) => (offset_of!(Services, serve), std::ptr::from_ref(call) as u64),
                    None => return Err(Error::Invalid("an unknown call")),
                };
                let (service, argument) = (self.load(services, service as i32), self.constant(argument));
                self.f.ins().call_indirect(self.serve, service, &[services, argument]);
            }
            Stmt::If { number, condition, ref blocks, rare } => self.choice(number, condition, blocks, rare)?,
            Stmt::Loop(ref body) => {
                let (head, exit) = (self.f.create_block(), self.f.create_block());
                self.f.ins().jump(head, &[]);
                self.f.switch_to_block(head);
                self.loop_exits.push(exit);
                self.block(body, head)?;
                self.loop_exits.pop();
                self.f.seal_block(head);
                self.enter(exit);
            }
            Stmt::Break => unreachable!("a block ends at its break"),
        }
        Ok(())
    }

    fn assign(&mut self, register: Reg, expr: Expr) -> Result<(), Error> {
        let index = register.0 as usize;
        self.registers[index] = match (self.assignments[index], self.registers[index]) {
            (1, _) if expr.is_pure() => Register::Pure(expr, None),
            (1, _) => Register::Single(self.expression(expr)?),
            (_, held) => {
                let variable = if let Register::Mutable(variable) = held { variable } else { self.f.declare_var(I64) };
                let value = self.expression(expr)?;
                self.f.def_var(variable, value);
                Register::Mutable(variable)
            }
        };
        Ok(())
    }

    fn choice(&mut self, number: u32, condition: Operand, blocks: &[Block; 2], rare: bool) -> Result<(), Error> {
        let join = self.f.create_block();
        let starts = blocks.each_ref().map(|block| if block.is_empty() { join } else { self.f.create_block() });
        self.branch(condition, starts, &mut { MOST_BRANCHES })?;
        let cold = self.cold;
        for side in (0..2).filter(|&side| starts[side] != join) {
            let block = &blocks[side];
            let trivial = block.len() <= 8
                && !block.iter().any(|statement| matches!(statement, Stmt::If { .. } | Stmt::Loop(_) | Stmt::Call(_)));
            let left_out = !self.usage.ran[number as usize][side] && !trivial;
            self.cold = cold || left_out || rare && side == 0;
            self.enter(starts[side]);
            if left_out { self.detour(number, side, block, join) } else { self.block(block, join) }?;
        }
        self.cold = cold;
        self.enter(join);
        Ok(())
    }

    /// Jumps to `yes` or `no`, testing no more of a condition than decides it.
    fn branch(&mut self, condition: Operand, [yes, no]: [ir::Block; 2], fuel: &mut u32) -> Result<(), Error> {
        *fuel = fuel.saturating_sub(1);
        let definition = match condition {
            Operand::Reg(register) if *fuel > 0 => self.registers[register.0 as usize],
            _ => Register::Unset,
        };
        match definition {
            Register::Pure(Expr::Binary(BinOp::Eq, inner, Operand::Const(0)), _) => self.branch(inner, [no, yes], fuel),
            Register::Pure(Expr::Binary(BinOp::Ne, inner, Operand::Const(0)), _) => self.branch(inner, [yes, no], fuel),
            Register::Pure(Expr::Binary(op @ (BinOp::Both | BinOp::Either), first, second), _) => {
                let undecided = self.f.create_block();
                self.branch(first, if op == BinOp::Both { [undecided, no] } else { [yes, undecided] }, fuel)?;
                self.enter(undecided);
                self.aside(|this| this.branch(second, [yes, no], fuel))
            }
            _ => {
                let condition = self.operand(condition)?;
                self.f.ins().brif(condition, yes, &[], no, &[]);
                Ok(())
            }
        }
    }

    /// Has the interpreter run a block, and takes back the variables that it may have changed.
    fn detour(&mut self, number: u32, side: usize, block: &Block, next: ir::Block) -> Result<(), Error> {
        let Detour { block: whole, borrowed } =
            Detour::of(number, side, block, |register| match self.registers[register.0 as usize] {
                Register::Unset => Source::Inside,
                Register::Pure(expr, _) => Source::Pure(expr),
                Register::Single(_) | Register::Mutable(_) => Source::Held,
            });
        let services = self.parameters.services;
        let registers = self.load(services, offset_of!(Services, registers) as i32);
        for &register in &borrowed {
            let (value, offset) =
                (self.operand(Operand::Reg(register))?, word_offset(register.0, self.registers.len())?);
            self.f.ins().store(MemFlagsData::trusted(), value, registers, offset);
        }
        let whole = Arc::new(whole);
        let address = self.constant(Arc::as_ptr(&whole) as u64);
        self.detours.push(whole);
        self.f.ins().call(self.gate, &[services, address]);
        for register in borrowed {
            if let Register::Mutable(variable) = self.registers[register.0 as usize] {
                let offset = word_offset(register.0, self.registers.len())?;
                let value = self.load(registers, offset);
                self.f.def_var(variable, value);
            }
        }
        if detour::breaks(block) {
            let (detoured, odd) = (self.load(services, offset_of!(Services, detoured) as i32), self.constant(1));
            let (broke, exit) = (self.f.ins().band(detoured, odd), self.loop_exit());
            self.f.ins().brif(broke, exit, &[], next, &[]);
        } else {
            self.f.ins().jump(next, &[]);
        }
        Ok(())
    }

    fn load(&mut self, base: Value, offset: i32) -> Value {
        self.f.ins().load(I64, MemFlagsData::trusted(), base, offset)
    }
}

/// The byte offset of one of `count` slots, counters or registers.
fn word_offset(index: u32, count: usize) -> Result<i32, Error> {
    let offset = i32::try_from(u64::from(index) * 8).ok().filter(|_| (index as usize) < count);
    offset.ok_or(Error::Invalid("a word outside its memory"))
}
