//! Reads a kernel's heading, signature and declarations.

use super::lexer::Token;
use super::parser::{Parsed, Parser};
use super::{ACCESS, LAYOUT};
use crate::loops::{Kernel, LocalArray, VarInfo};
use crate::signature::{Convention, Dimension, Extent, Field, FieldId, Kind, Record, RecordMember};
use crate::signature::{Shape, Signature, Slot};
use crate::types::Type;

impl Parser<'_> {
    pub fn kernel(&mut self) -> Parsed<Kernel> {
        const KINDS: &[(usize, &str)] = &[
            (0, "vertex"),
            (1, "multi_vertex"),
            (2, "function"),
            (3, "supervisor_vertex"),
            (4, "supervisor_function"),
        ];
        let kinds = if self.version == 1 { &KINDS[..3] } else { KINDS };
        let kind = self.one_of(kinds, "`vertex`, `multi_vertex` or `function`")?;
        let (name, export, at) = (self.name()?, self.after("as", Self::name)?, self.position()?);
        self.expect("{")?;
        let kind = match kind {
            0 => Kind::Vertex,
            1 => Kind::MultiVertex,
            2 => Kind::Function(self.convention()?),
            3 => Kind::Supervisor,
            _ => Kind::SupervisorFunction(self.convention()?),
        };
        self.find_fields()?;
        let fields = self.repeated("field", Self::field)?;
        let requires = self.repeated("requires", |this| Ok((this.expr()?, this.position()?)))?;
        let apart = self.repeated("apart", |this| Ok((this.field_id()?.0, this.field_id()?.0)))?;
        while self.eat("var") {
            let (name, ty) = self.declaration("%", self.vars.len())?;
            self.vars.push(VarInfo { name, ty });
        }
        while self.eat("local") {
            let (name, ty) = self.declaration("#", self.locals.len())?;
            let len = self.bracketed(Self::number)?.map_or_else(|| self.expected("`[`"), Ok)?;
            self.locals.push(LocalArray { name, ty, len });
        }
        let (result, body) = (self.optional("result", Self::var)?, self.optional("body", Self::block)?);
        self.expect("}")?;
        let signature = Signature { name, export, kind, fields, requires, apart, at };
        let (vars, locals) = (std::mem::take(&mut self.vars), std::mem::take(&mut self.locals));
        Ok(Kernel { signature, vars, locals, body, result, traps: false })
    }

    fn repeated<T>(&mut self, word: &str, mut rule: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        std::iter::from_fn(|| self.optional(word, &mut rule).transpose()).collect()
    }

    /// Looks ahead for the names and types of the fields, since a length may use a later one.
    fn find_fields(&mut self) -> Parsed<()> {
        let start = self.next;
        self.fields.clear();
        while !(self.at("{") || self.at("}") || *self.peek() == Token::End) {
            if self.eat("$") || self.eat("%") || self.eat("#") {
                self.name()?;
            } else if !self.eat("field") {
                self.next += 1;
            } else if self.eat("$") {
                let (name, ty) = (self.name()?, self.after(":", Self::ty)?);
                let id = FieldId(self.fields.len() as u32);
                self.fields.entry(name).or_insert((id, ty));
            }
        }
        self.next = start;
        Ok(())
    }

    pub fn field_id(&mut self) -> Parsed<(FieldId, Type)> {
        let name = self.after("$", Self::name)?;
        self.fields.get(&name).map_or_else(|| self.fail(format!("there is no field `{name:.40}`")), |found| Ok(*found))
    }

    fn declaration(&mut self, sigil: &str, number: usize) -> Parsed<(String, Type)> {
        let name = self.after(sigil, Self::name)?;
        if self.after(".", Self::number::<usize>)? != number {
            return self.fail(format!("`{name:.40}` should have the number {number}"));
        }
        Ok((name, self.after(":", Self::ty)?))
    }

    fn field(&mut self) -> Parsed<Field> {
        let (name, ty) = (self.after("$", Self::name)?, self.after(":", Self::ty)?);
        let shape = match (self.bracketed(Self::dimension)?, self.bracketed(Self::dimension)?) {
            (Some(outer), Some(inner)) => Shape::Rows { outer, inner },
            (Some(only), None) => Shape::Vector(only),
            _ if self.eat("scalar") => Shape::Scalar,
            _ => self.expect("member").map(|()| Shape::Member)?,
        };
        let sides = self.optional("sides", |this| this.list(Self::expr))?.unwrap_or_default();
        let access = self.one_of(ACCESS, "`in`, `out` or `inout`")?;
        let (align, interleaved) = (self.after("align", Self::number)?, self.eat("interleaved"));
        let record = self.optional("record", |this| {
            Ok(Record {
                name: this.name()?,
                units: this.after("units", Self::number)?,
                members: this.list(Self::member)?,
            })
        })?;
        Ok(Field { name, ty, record, access, shape, sides, align, interleaved, at: self.position()? })
    }

    fn member(&mut self) -> Parsed<RecordMember> {
        let (name, ty, len) = (self.name()?, self.after(":", Self::ty)?, self.bracketed(Self::number)?);
        Ok(RecordMember { name, ty, len, offset: self.after("at", Self::number)? })
    }

    fn dimension(&mut self) -> Parsed<Dimension> {
        let layout = self.one_of(LAYOUT, "a layout")?;
        let extent = match () {
            () if self.eat(";") => Extent::Computed(self.expr()?),
            () if self.eat("like") => Extent::Like(self.field_id()?.0),
            () if self.eat("unknown") => Extent::Unknown,
            () => Extent::Stored,
        };
        Ok(Dimension { layout, extent })
    }

    fn convention(&mut self) -> Parsed<Convention> {
        Ok(Convention {
            arguments: self.after("arguments", |this| this.list(|this| this.list(Self::slot)))?,
            link: self.after("link", Self::number)?,
            preserves_main: self.after("preserves", Self::number)?,
            preserves_aux: self.number()?,
            scratch: self.after("scratch", Self::number)?..self.after("..", Self::number)?,
            has_stack: self.eat("has_stack"),
            result: self.optional("returns", |this| Ok((this.ty()?, this.slot()?)))?,
        })
    }

    fn slot(&mut self) -> Parsed<Slot> {
        match () {
            () if self.eat("main") => self.number().map(Slot::Main),
            () if self.eat("aux") => self.number().map(Slot::Aux),
            () if self.eat("stack") => self.number().map(Slot::Stack),
            () => self.expected("`main`, `aux` or `stack`"),
        }
    }
}
