//! Runs a syntax tree directly, from left to right.

use std::collections::HashMap;
use std::ops::Range;

use codelet_ir::types::Type;

use super::numbers;
use super::tree::*;

enum Exit {
    Jump(&'static str, usize),
    Return(f64),
}

type Flow<T> = Result<T, Exit>;

pub struct Evaluator<'a> {
    program: &'a Program,
    /// The fields come first. Nothing is ever freed.
    pub cells: Vec<f64>,
    names: HashMap<usize, Range<usize>>,
    pub printed: Vec<(Type, f64)>,
}

/// `first + step * k` for `k` below `count`, as integers or as indices into the cells from `cells` on.
struct Items {
    first: i128,
    step: i128,
    count: i128,
    cells: Option<usize>,
}

impl<'a> Evaluator<'a> {
    pub fn run(program: &'a Program, fields: Vec<f64>) -> Evaluator<'a> {
        let names = (0..Type::ALL.len()).map(|id| (id, id * FIELD_LENGTH..(id + 1) * FIELD_LENGTH)).collect();
        let mut evaluator = Evaluator { program, cells: fields, names, printed: Vec::new() };
        assert!(evaluator.block(&program.body).is_ok());
        evaluator
    }

    fn allocate(&mut self, values: Vec<f64>) -> Range<usize> {
        self.cells.extend(&values);
        self.cells.len() - values.len()..self.cells.len()
    }

    fn named(&self, name: &Name) -> Range<usize> {
        self.names[&name.id].clone()
    }

    fn view(&mut self, view: &View) -> Flow<Range<usize>> {
        let whole = self.named(&view.base);
        let Some((start, end, is_inclusive)) = view.cut.as_deref() else { return Ok(whole) };
        let start = start.as_ref().map_or(Ok(0.0), |start| self.expr(start))? as usize;
        let end = end.as_ref().map_or(Ok(whole.len() as f64), |end| self.expr(end))? as usize;
        Ok(whole.start + start..whole.start + end + usize::from(*is_inclusive))
    }

    fn place(&mut self, place: &Place) -> Flow<usize> {
        Ok(match place {
            Place::Variable(name) => self.named(name).start,
            Place::Member(name, number) => self.named(name).start + number,
            Place::Element(view, index) => self.view(view)?.start + self.expr(index)? as usize,
        })
    }

    fn items(&mut self, over: &Sequence) -> Flow<Items> {
        Ok(match over {
            Sequence::Range(start, end, is_inclusive) => {
                let (first, end) = (self.expr(start)? as i128, self.expr(end)? as i128 + i128::from(*is_inclusive));
                Items { first, step: 1, count: (end - first).max(0), cells: None }
            }
            Sequence::Elements(view) => {
                let cells = self.view(view)?;
                Items { first: 0, step: 1, count: cells.len() as i128, cells: Some(cells.start) }
            }
            Sequence::Reversed(inner) => {
                let items = self.items(inner)?;
                Items { first: items.first + items.step * (items.count - 1), step: -items.step, ..items }
            }
            Sequence::Stepped(inner, by) => {
                let (items, by) = (self.items(inner)?, self.expr(by)? as i128);
                Items { step: items.step * by, count: (items.count + by - 1) / by, ..items }
            }
        })
    }

    /// The position of a trip, and what its body gives.
    fn trip(&mut self, each: &Loop, items: &Items, number: i128) -> Flow<(f64, f64)> {
        let position = items.first + items.step * number;
        let item = items.cells.map_or(position as f64, |start| self.cells[start + position as usize]);
        let Some((name, body)) = &each.body else { return Ok((position as f64, item)) };
        let cell = self.allocate(vec![item]);
        self.names.insert(name.id, cell);
        Ok((position as f64, self.block(body)?))
    }

    fn call(&mut self, function: &Function, arguments: &[Argument]) -> Flow<f64> {
        let mut passed = Vec::new();
        for argument in arguments {
            passed.push(match argument {
                Argument::Value(value) => self.expr(value).map(|value| self.allocate(vec![value]))?,
                Argument::Place(place) => self.place(place).map(|cell| cell..cell + 1)?,
                Argument::View(view) => self.view(view)?,
            });
        }
        self.names.extend(function.params.iter().map(|param| param.0.id).zip(passed));
        self.block(&function.body).or_else(|exit| if let Exit::Return(value) = exit { Ok(value) } else { Err(exit) })
    }

    fn all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Flow<Vec<f64>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn expr(&mut self, expr: &Expr) -> Flow<f64> {
        Ok(match &expr.kind {
            Kind::Literal(_, value) => *value,
            Kind::Read(place) => self.place(place).map(|cell| self.cells[cell])?,
            Kind::Length(name) => self.named(name).len() as f64,
            Kind::Prefix(op, a) => numbers::prefix(op, a.ty, self.expr(a)?),
            Kind::Infix(op @ ("&&" | "||"), a, b) => match self.expr(a)? {
                decided if (decided == 1.0) == (*op == "||") => decided,
                _ => self.expr(b)?,
            },
            Kind::Infix(op, a, b) => numbers::infix(op, a.ty, self.expr(a)?, self.expr(b)?),
            Kind::Convert(a, _) => numbers::convert(a.ty, expr.ty, self.expr(a)?),
            Kind::Builtin(name, operands, _) => numbers::builtin(name, operands[0].ty, &self.all(operands)?),
            Kind::If(test, then, otherwise) => {
                self.expr(test).and_then(|test| self.block(if test == 1.0 { then } else { otherwise }))?
            }
            Kind::Block(block) => self.block(block)?,
            Kind::Call(number, arguments) => self.call(&self.program.functions[*number], arguments)?,
            Kind::Reduce(name, term, each) => {
                let items = self.items(&each.over)?;
                let terms: Vec<_> =
                    (0..items.count).map(|number| self.trip(each, &items, number)).collect::<Flow<_>>()?;
                numbers::reduce(name, *term, expr.ty, &terms, items.first as f64)
            }
        })
    }

    fn block(&mut self, block: &Block) -> Flow<f64> {
        block.stmts.iter().try_for_each(|stmt| self.stmt(stmt))?;
        block.value.as_ref().map_or(Ok(0.0), |value| self.expr(value))
    }

    fn bound(&mut self, bound: &Bound) -> Flow<Range<usize>> {
        let values = match bound {
            Bound::Slice(view) => return self.view(view),
            Bound::Alias(place) => return self.place(place).map(|cell| cell..cell + 1),
            Bound::Value(value) => vec![self.expr(value)?],
            Bound::Array(elements) => self.all(elements)?,
            Bound::Copy(other) => self.cells[self.named(other)].to_vec(),
            Bound::Record(members) => {
                let mut values = vec![0.0; members.len()];
                members.iter().try_for_each(|(number, value)| self.expr(value).map(|value| values[*number] = value))?;
                values
            }
        };
        Ok(self.allocate(values))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Flow<()> {
        // Whether a loop goes on after a trip that has ended so.
        let goes_on = |label: &usize, ended: Flow<()>| match ended {
            Err(Exit::Jump(word, target)) if target == *label => Ok(word == "continue"),
            other => other.map(|()| true),
        };
        match stmt {
            Stmt::Let(name, _, bound) => _ = self.bound(bound).map(|cells| self.names.insert(name.id, cells))?,
            Stmt::Assign(place, op, source) => {
                let (value, cell) = (self.expr(source)?, self.place(place)?);
                self.cells[cell] =
                    if op.is_empty() { value } else { numbers::infix(op, source.ty, self.cells[cell], value) };
            }
            Stmt::Copy(to, from) => {
                let (to, from) = (self.named(to), self.named(from));
                self.cells.copy_within(from, to.start);
            }
            Stmt::Swap(a, b) => {
                let (a, b) = (self.place(a)?, self.place(b)?);
                self.cells.swap(a, b);
            }
            Stmt::If(test, then, otherwise) => {
                _ = self.expr(test).and_then(|test| self.block(if test == 1.0 { then } else { otherwise }))?
            }
            Stmt::For(label, each) => {
                let (items, mut number) = (self.items(&each.over)?, 0);
                while number < items.count && goes_on(label, self.trip(each, &items, number).map(drop))? {
                    number += 1;
                }
            }
            Stmt::While(label, test, body) => {
                while test.as_ref().map_or(Ok(1.0), |test| self.expr(test))? == 1.0
                    && goes_on(label, self.block(body).map(drop))?
                {}
            }
            Stmt::Jump(word, label, _) => return Err(Exit::Jump(word, *label)),
            Stmt::Return(value) => return Err(Exit::Return(self.expr(value)?)),
            Stmt::Print(value) => self.expr(value).map(|number| self.printed.push((value.ty, number)))?,
        }
        Ok(())
    }
}
