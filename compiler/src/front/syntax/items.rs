//! The grammar of items, fields and types.

use super::ast::*;
use super::lexer::Kind;
use super::parser::{Cling, Parse, Parser};
use crate::diagnostics::{Code, Diagnostic};
use codelet_ir::signature::Access;

const ITEM_WORDS: [&str; 8] = ["vertex", "multi", "supervisor", "fn", "const", "struct", "export", "import"];
const CLAUSE_WORDS: [&str; 4] = ["requires", "link", "preserves", "scratch"];

impl Parser<'_> {
    pub(super) fn item(&mut self) -> Parse<Item> {
        if self.kind() != Kind::Name || !ITEM_WORDS.contains(&self.peek(0)) {
            let error = self.unexpected("`vertex`, `fn`, `const`, `struct`, `export` or `import`");
            return self.fail(match self.peek(0) {
                "record" | "class" => error.help("a record is declared with `struct`"),
                "let" => error.help("outside a function, use `const`"),
                "pub" => error.help("every item is visible; `export` makes it an entry point"),
                word => error.suggest(word, ITEM_WORDS),
            });
        }
        let first = self.bump();
        let kind = match first.text.as_str() {
            "import" => {
                let path = self.string()?;
                return self.semicolon().map(|()| Item::Import(path));
            }
            "const" => return self.constant().map(Item::Const),
            "struct" => return self.record().map(Item::Record),
            "export" => return self.export().map(Item::Export),
            "multi" => self.expect("vertex").map(|()| FunctionKind::MultiVertex)?,
            "supervisor" if self.eat("fn") => FunctionKind::Fn,
            "supervisor" => self.expect("vertex").map(|()| FunctionKind::Vertex)?,
            "vertex" => FunctionKind::Vertex,
            _ => FunctionKind::Fn,
        };
        Ok(Item::Function(Box::new(Function { is_supervisor: first.text == "supervisor", ..self.function(kind)? })))
    }

    fn record(&mut self) -> Parse<Record> {
        let name = self.name("the record's name")?;
        self.expect("{")?;
        let members = self.list("}", |parser| {
            let name = parser.name("a member's name")?;
            parser.expect(":")?;
            Ok((name, parser.ty()?))
        })?;
        self.eat(";");
        Ok(Record { name, members })
    }

    fn export(&mut self) -> Parse<Export> {
        if self.at_item_start() {
            let error = self.unexpected("a name").help("define it first, then write `export NAME;`");
            return self.fail(error);
        }
        let name = self.name("the name of a vertex or function")?;
        let arguments = self.generic_arguments()?;
        let at = name.at.to(self.previous());
        let symbol = if self.eat("as") { Some(self.string()?) } else { None };
        self.semicolon()?;
        Ok(Export { name, arguments, symbol, at })
    }

    fn function(&mut self, kind: FunctionKind) -> Parse<Function> {
        let name = self.name("a name")?;
        let generics = if self.eat_clinging("<", Cling::Both) { self.list(">", Self::generic)? } else { Vec::new() };
        let params = self.parenthesised(Self::param)?;
        let result = if self.eat("->") { Some(self.ty()?) } else { None };
        let result_register = self.register()?;
        let (requires, link, preserves, scratch, body) = (Vec::new(), None, None, None, None);
        let mut function = Function {
            kind,
            is_supervisor: false,
            name,
            generics,
            params,
            result,
            result_register,
            requires,
            link,
            preserves,
            scratch,
            body,
        };
        while CLAUSE_WORDS.contains(&self.peek(0)) {
            self.clause(&mut function)?;
        }
        if self.at("{") {
            function.body = Some(self.block()?);
        } else if !self.eat(";") {
            return self.fail(self.unexpected("`{`, `;` or `requires`").suggest(self.peek(0), CLAUSE_WORDS));
        }
        Ok(function)
    }

    fn clause(&mut self, function: &mut Function) -> Parse<()> {
        let word = self.bump();
        let is_repeated = match word.text.as_str() {
            "link" => function.link.replace(self.name("a register")?).is_some(),
            "scratch" => function.scratch.replace(self.condition()?).is_some(),
            "preserves" => function.preserves.replace(self.clause_list(Self::register_run)?).is_some(),
            _ => {
                function.requires.extend(self.clause_list(Self::condition)?);
                false
            }
        };
        if is_repeated {
            return self.fail(Diagnostic::error(Code::Syntax, word.at, format!("`{}` is given twice", word.text)));
        }
        self.eat(",");
        Ok(())
    }

    fn clause_list<T>(&mut self, element: fn(&mut Self) -> Parse<T>) -> Parse<Vec<T>> {
        let mut elements = vec![element(self)?];
        while self.eat(",") && !matches!(self.peek(0), "{" | ";") {
            if CLAUSE_WORDS.contains(&self.peek(0)) && self.token(1).kind != Kind::Symbol {
                break;
            }
            elements.push(element(self)?);
        }
        Ok(elements)
    }

    fn register_run(&mut self) -> Parse<(Name, Name, bool)> {
        let first = self.name("a register")?;
        let is_inclusive = !self.at("..");
        let last = if self.eat("..=") || self.eat("..") { self.name("a register")? } else { first.clone() };
        Ok((first, last, is_inclusive))
    }

    fn register(&mut self) -> Parse<Option<Name>> {
        if self.eat_clinging("@", Cling::Right) { self.name("a register, such as `m0`").map(Some) } else { Ok(None) }
    }

    fn generic(&mut self) -> Parse<Generic> {
        let is_constant = self.eat("const");
        let name = self.name("a parameter's name")?;
        if is_constant {
            self.expect(":")?;
            return Ok(Generic { name, constant: Some(self.ty()?), bounds: Vec::new() });
        }
        let mut bounds = Vec::new();
        while self.eat(if bounds.is_empty() { ":" } else { "|" }) {
            bounds.push(self.name("a type")?);
        }
        Ok(Generic { name, constant: None, bounds })
    }

    fn param(&mut self) -> Parse<Param> {
        let is_mutable = self.eat("mut");
        let name = self.name("a field's name")?;
        if !self.eat(":") {
            return self.fail(self.unexpected("`:`").help("a field is written as `x: in [f32]` or `a: f32`"));
        }
        let accesses = [("in", Access::In), ("out", Access::Out), ("inout", Access::InOut)];
        let access = accesses.into_iter().find(|(word, _)| self.eat(word)).map(|(_, access)| access);
        if access.is_none() && (self.at("&") || self.at("mut") || self.at_name(0) && self.peek(1) == "[") {
            return self
                .fail(self.unexpected("`in`, `out`, `inout` or a type").suggest(self.peek(0), ["out", "inout"]));
        }
        Ok(Param { name, is_mutable, access, ty: self.ty()?, register: self.register()? })
    }

    fn length(&mut self) -> Parse<Length> {
        let mut sides: Vec<_> = self.sides()?.into_iter().map(|side| Some(side).filter(|it| !it.is_blank())).collect();
        if sides.len() > 1 {
            return Ok(Length::Sides(sides));
        }
        Ok(sides.remove(0).map_or(Length::Unknown, |len| Length::Given(Box::new(len))))
    }

    pub(super) fn ty(&mut self) -> Parse<TypeExpr> {
        let start = self.here();
        let kind = if self.eat("[") {
            let element = Box::new(self.nested(Self::ty)?);
            let length = if self.eat(";") { self.length()? } else { self.expect("]").map(|()| Length::Stored)? };
            if element.is_shaped() || matches!((&length, &element.kind), (Length::Sides(_), TypeKind::Vector(..))) {
                let error = Diagnostic::error(Code::Syntax, element.at, "an array with sides has one pair of brackets");
                return self.fail(error.help("list all its sides, as in `[f32; a, b, c]`"));
            }
            TypeKind::Vector(element, length)
        } else if self.eat("(") {
            let tuple = |members, at| TypeExpr::plain(TypeKind::Tuple(members), at);
            self.bracketed(|parser| parser.nested(Self::ty), tuple)?.kind
        } else {
            TypeKind::Named(self.name("a type")?)
        };
        let mut ty = TypeExpr::plain(kind, start.to(self.previous()));
        // A name before a `:` is the next field, after a forgotten comma.
        while self.at_name(0) && self.peek(1) != ":" && !CLAUSE_WORDS.contains(&self.peek(0)) {
            if ty.align.is_none() && self.eat("align") {
                ty.align = Some(Box::new(self.generic_argument()?));
            } else if ty.like.is_none() && self.eat("like") {
                ty.like = Some(self.name("a field's name")?);
            } else if LAYOUT_WORDS.contains(&self.peek(0)) {
                ty.words.push(self.bump());
            } else {
                let words = LAYOUT_WORDS.into_iter().chain(["align", "like"]).filter(|word| !self.at(word));
                return self.fail(self.unexpected("the end of the type").suggest(self.peek(0), words));
            }
        }
        Ok(ty)
    }
}
