//! Reads statements and expressions. Types follow from the operands, and the verifier checks them afterwards.

use super::lexer::Token;
use super::parser::{Parsed, Parser};
use super::{BINARY, COMPARE, REDUCE, UNARY};
use crate::loops::{Array, Block, DrawKind, Expr, ExprKind, For, Label, LocalId, Place, PrintPart, Range, Reduce};
use crate::loops::{Exchange, Part, Product, Stmt, StmtKind, Var};
use crate::types::Type;

impl Parser<'_> {
    pub fn block(&mut self) -> Parsed<Block> {
        self.expect("{")?;
        let mut block = Block::new();
        while !self.eat("}") {
            self.stmt(&mut block)?;
            for (nth, inner) in block.last_mut().into_iter().flat_map(Stmt::blocks_mut).enumerate() {
                if nth == 0 || self.eat("else") {
                    *inner = self.nested(Self::block)?;
                }
            }
            if let Some(Stmt { kind: StmtKind::Reduce(fold), .. }) = block.last_mut() {
                fold.term = self.after("term", Self::expr)?;
            }
        }
        Ok(block)
    }

    /// Appends a statement whose blocks are still empty. Its large frame is gone before they are read.
    #[inline(never)]
    fn stmt(&mut self, block: &mut Block) -> Parsed<()> {
        let kind = match () {
            () if self.at("%") => StmtKind::Assign(self.var()?, self.after("=", Self::expr)?),
            () if self.at("$") || self.at("#") => StmtKind::Store(self.place()?, self.after("=", Self::expr)?),
            () if self.eat("if") => {
                let (condition, likely) = (self.expr()?, self.spelled(&[(true, "likely"), (false, "unlikely")]));
                StmtKind::If { condition, likely, then: Block::new(), otherwise: Block::new() }
            }
            () if self.eat("for") => {
                let (range, lockstep) = (self.range()?, self.optional("lockstep", Self::number)?.unwrap_or(1));
                StmtKind::For(For { range, lockstep, body: Block::new() })
            }
            () if self.eat("loop") => StmtKind::Loop(Block::new()),
            () if self.eat("scope") => StmtKind::Scope(Label(self.number()?), Block::new()),
            () if self.eat("leave") => StmtKind::Leave(Label(self.number()?)),
            () if self.eat("reduce") => StmtKind::Reduce(Reduce {
                result: self.var()?,
                op: self.after("=", |this| this.one_of(REDUCE, "`sum`, `min` or `max`"))?,
                lanes: self.after("lanes", Self::number)?,
                paired: self.eat("paired"),
                range: self.after("for", Self::range)?,
                body: Block::new(),
                term: Expr::constant(Type::F32, 0),
            }),
            () if self.eat("draw") => {
                let vars = self.list(Self::var)?;
                StmtKind::Draw(self.after("=", Self::draw_kind)?, vars)
            }
            () if self.eat("barrier") => StmtKind::Barrier(self.list(Self::exchange)?),
            () if self.eat("matmul") => StmtKind::Product(Box::new(Product {
                c: self.place()?,
                a: self.after("=", Self::place)?,
                b: self.after("*", Self::place)?,
                is_transposed: self.eat("transposed"),
                is_added: self.eat("add"),
                sizes: self.after("sizes", Self::operands)?.map(|size| *size),
                part: Part::Whole,
            })),
            () if self.eat("assume") => StmtKind::Assume(self.expr()?),
            () if self.eat("assert") => StmtKind::Assert(self.expr()?, self.name()?),
            () if self.eat("print") => StmtKind::Print(self.list(|this| match this.peek() {
                Token::Quoted(_) => this.name().map(PrintPart::Text),
                Token::Mark("..") => this.expect("..").map(|()| PrintPart::More),
                _ => this.expr().map(PrintPart::Value),
            })?),
            () => return self.expected("a statement"),
        };
        block.push(Stmt { kind, at: self.position()? });
        Ok(())
    }

    fn place(&mut self) -> Parsed<Place> {
        let ExprKind::Load(place) = self.access()?.kind else { return self.expected("an index") };
        Ok(*place)
    }

    fn exchange(&mut self) -> Parsed<Exchange> {
        let all = self
            .list(Self::var)?
            .try_into()
            .or_else(|_| self.fail("expected a variable for each worker".to_owned()))?;
        Ok(Exchange { all, own: self.after("=", Self::expr)? })
    }

    fn draw_kind(&mut self) -> Parsed<DrawKind> {
        match () {
            () if self.eat("normal") => Ok(DrawKind::Normal),
            () if self.eat("bits") => Ok(DrawKind::Bits),
            () if self.eat("bernoulli") => self.expr().map(DrawKind::Bernoulli),
            () => self.expected("`normal`, `bits` or `bernoulli`"),
        }
    }

    fn range(&mut self) -> Parsed<Range> {
        let (index, start, end) = (self.var()?, self.after("in", Self::expr)?, self.after("..", Self::expr)?);
        let grain = self.optional("grain", Self::number)?;
        Ok(Range {
            index,
            start,
            end,
            grain,
            is_promised: grain.is_some() && self.version > 1 && self.eat("independent"),
        })
    }

    /// The number of a variable or local array, of which there are `declared`.
    fn numbered(&mut self, sigil: &str, declared: usize) -> Parsed<u32> {
        let (name, number) = (self.after(sigil, Self::name)?, self.after(".", Self::number::<u32>)?);
        if (number as usize) < declared {
            Ok(number)
        } else {
            self.fail(format!("`{name:.40}.{number}` is not declared"))
        }
    }

    pub fn var(&mut self) -> Parsed<Var> {
        self.numbered("%", self.vars.len()).map(Var)
    }

    pub fn expr(&mut self) -> Parsed<Expr> {
        self.nested(|this| match this.peek() {
            Token::Mark("(") => this.infix(),
            Token::Mark("$" | "#") => this.access(),
            Token::Mark("%") => this.var().map(|var| Expr::var(this.vars[var.0 as usize].ty, var)),
            Token::Mark("-") | Token::Number(_) => this.constant(),
            Token::Word(_) => this.call(),
            _ => this.expected("an expression"),
        })
    }

    fn infix(&mut self) -> Parsed<Expr> {
        let left = self.after("(", Self::expr)?;
        let expr = match self.spelled(COMPARE) {
            Some(op) => Expr::compare(op, left, self.expr()?),
            None => Expr::binary(self.one_of(BINARY, "an operator")?, left, self.expr()?),
        };
        self.expect(")").map(|()| expr)
    }

    /// A member, a length or an element.
    fn access(&mut self) -> Parsed<Expr> {
        let (array, ty) = if self.at("#") {
            let id = self.numbered("#", self.locals.len())?;
            (Array::Local(LocalId(id)), self.locals[id as usize].ty)
        } else {
            self.field_id().map(|(id, ty)| (Array::Field(id), ty))?
        };
        let kind = match (array, self.bracketed(Self::expr)?, self.bracketed(Self::expr)?) {
            (Array::Field(id), row, None) if self.eat(".") => {
                return self.expect("len").map(|()| Expr::new(Type::U32, ExprKind::Len(id, row.map(Box::new))));
            }
            (_, Some(index), None) => ExprKind::Load(Box::new(Place { array, row: None, index })),
            (_, row, Some(index)) => ExprKind::Load(Box::new(Place { array, row, index })),
            (Array::Field(id), None, None) => ExprKind::Member(id),
            (Array::Local(_), None, None) => return self.expected("an index"),
        };
        Ok(Expr::new(ty, kind))
    }

    fn call(&mut self) -> Parsed<Expr> {
        if let Some(bits) = self.spelled(&[(0, "false"), (1, "true")]) {
            return Ok(Expr::constant(Type::Bool, bits));
        } else if self.eat("worker_id") {
            return Ok(Expr::new(Type::U32, ExprKind::WorkerId));
        } else if let Some(op) = self.spelled(UNARY) {
            let [a] = self.operands()?;
            return Ok(Expr::new(op.result_type(a.ty).unwrap_or(a.ty), ExprKind::Unary(op, a)));
        } else if let Some(selects) = self.spelled(&[(true, "select"), (false, "clamp")]) {
            let [a, b, c] = self.operands()?;
            return Ok(Expr::new(b.ty, if selects { ExprKind::Select(a, b, c) } else { ExprKind::Clamp(a, b, c) }));
        }
        let cast = if self.eat("bitcast") { ExprKind::Bitcast } else { ExprKind::Convert };
        let ty = self.ty().or_else(|_| self.expected("an expression"))?;
        self.operands().map(|[a]| Expr::new(ty, cast(a)))
    }

    fn operands<const N: usize>(&mut self) -> Parsed<[Box<Expr>; N]> {
        let operands = self.list(|this| this.expr().map(Box::new))?;
        operands.try_into().or_else(|_| self.fail(format!("expected {N} operands")))
    }

    /// A bare number is a `u32`, and a hexadecimal one gives the bits.
    fn constant(&mut self) -> Parsed<Expr> {
        let sign = if self.eat("-") { "-" } else { "" };
        let digits = self.take(|token| if let Token::Number(digits) = token { Some(*digits) } else { None });
        let text = format!("{sign}{}", digits.map_or_else(|| self.expected("a number"), Ok)?);
        let ty = self.optional(":", Self::ty)?.unwrap_or(Type::U32);
        let (least, greatest) = ty.limits();
        let bits = match (text.strip_prefix("0x"), ty) {
            (Some(digits), _) => u32::from_str_radix(digits, 16).ok().filter(|bits| bits & !ty.mask() == 0),
            (_, Type::F32) => text.parse().ok().map(f32::to_bits),
            (_, Type::F16) => text.parse().ok().map(|value| half::f16::from_f32(value).to_bits().into()),
            _ => text.parse::<i64>().ok().filter(|value| (least..=greatest).contains(value)).map(|value| value as u32),
        };
        bits.map_or_else(|| self.fail(format!("`{text:.40}` is not of type {ty}")), |bits| Ok(Expr::constant(ty, bits)))
    }
}
