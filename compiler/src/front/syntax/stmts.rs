//! The grammar of blocks, statements and control flow.

use super::ast::*;
use super::exprs::operator;
use super::lexer::Kind;
use super::parser::{Failed, Parse, Parser};
use crate::diagnostics::{Code, Diagnostic};

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Parse<Block> {
        let open = self.here();
        self.expect("{")?;
        self.nested(|parser| {
            let mut block = Block { stmts: Vec::new(), tail: None, at: open };
            while !parser.eat("}") {
                if parser.kind() == Kind::End || parser.at_item_start() {
                    return parser.unclosed(&block);
                }
                let start = parser.next;
                if parser.statement(&mut block).is_err() {
                    if parser.kind() == Kind::End {
                        return Err(Failed);
                    }
                    parser.skip_statement(start);
                }
            }
            block.at = open.to(parser.previous());
            Ok(block)
        })
    }

    fn unclosed(&mut self, block: &Block) -> Parse<Block> {
        let error = self.unexpected("`}`").label(block.at, "this block is still open");
        self.fail(if self.at("fn") { error.note("functions are defined outside other functions") } else { error })
    }

    fn statement(&mut self, block: &mut Block) -> Parse<()> {
        if self.eat(";") {
            return Ok(());
        }
        if self.eat("let") {
            block.stmts.push(self.variables()?);
        } else if self.eat("const") {
            block.stmts.push(Stmt::Const(self.constant()?));
        } else if self.at_name(0) && self.at_name(1) && self.peek(2) == "=" {
            let help = format!("a variable is declared as `let {} = ...;`", self.peek(1));
            return self.fail(self.unexpected("a statement").help(help));
        } else {
            let ends_itself = self.at_block_like();
            let expr = if ends_itself { self.block_like()? } else { self.assignment()? };
            if self.at("}") {
                block.tail = Some(Box::new(expr));
                return Ok(());
            }
            if !ends_itself {
                self.semicolon()?;
            } else if matches!(self.peek(0), "." | "as")
                || operator(self.peek(0)).is_some() && !matches!(self.peek(0), "-" | "&")
            {
                let error = self.unexpected("a statement").label(expr.at, "this is taken as a statement");
                return self
                    .fail(error.help("to use it as an operand, put it in brackets: `(...)`").wrap(expr.at, "(", ")"));
            }
            block.stmts.push(Stmt::Expr(expr));
        }
        Ok(())
    }

    /// What follows `const`.
    pub(super) fn constant(&mut self) -> Parse<Binding> {
        let (name, ty) = (self.name("a name")?, self.declared_type()?);
        self.expect("=")?;
        let value = self.expr()?;
        self.semicolon()?;
        Ok(Binding { name, is_mutable: false, ty, value })
    }

    /// What follows `let`.
    fn variables(&mut self) -> Parse<Stmt> {
        let (pattern, ty) = (self.pattern()?, self.declared_type()?);
        if self.eat(";") {
            return Ok(Stmt::Declare(pattern, ty));
        }
        if !self.eat("=") {
            return self.expected("`=` or `;`");
        }
        let value = self.expr()?;
        self.semicolon()?;
        Ok(match pattern {
            Pattern::Name { name, is_mutable } => Stmt::Let(Binding { name, is_mutable, ty, value }),
            pattern => Stmt::Unpack(pattern, ty, value),
        })
    }

    fn pattern(&mut self) -> Parse<Pattern> {
        if self.eat("(") {
            return self.bracketed(|parser| parser.nested(Self::pattern), Pattern::Tuple);
        }
        let is_mutable = self.eat("mut");
        Ok(Pattern::Name { name: self.name("a name")?, is_mutable })
    }

    fn declared_type(&mut self) -> Parse<Option<TypeExpr>> {
        if self.eat(":") { self.ty().map(Some) } else { Ok(None) }
    }

    fn assignment(&mut self) -> Parse<Expr> {
        let target = self.expr()?;
        let op = match self.peek(0).strip_suffix('=').map(|symbol| (symbol, operator(symbol))) {
            Some(("", _)) => None,
            Some((_, Some((Operator::Arithmetic(op), _)))) => Some(op),
            _ => return Ok(target),
        };
        self.bump();
        let value = self.expr()?;
        Ok(Expr { at: target.at.to(value.at), kind: ExprKind::Assign(op, Box::new(target), Box::new(value)) })
    }

    pub(super) fn at_block_like(&self) -> bool {
        matches!(self.peek(0), "{" | "if" | "for" | "while" | "loop")
            || self.at("parallel") && self.peek(1) == "for"
            || self.kind() == Kind::Label
    }

    pub(super) fn block_like(&mut self) -> Parse<Expr> {
        let start = self.here();
        let label = self.label();
        if label.is_some() {
            self.expect(":")?;
            if self.at("{") || self.at("if") {
                return self.expected("a loop after the label");
            }
        }
        let kind = if self.at("{") {
            ExprKind::Block(self.block()?)
        } else if self.eat("if") {
            self.conditional()?
        } else if self.eat("while") {
            ExprKind::While(label, Some(Box::new(self.condition()?)), self.block()?)
        } else if self.eat("loop") {
            ExprKind::While(label, None, self.block()?)
        } else {
            let is_parallel = self.eat("parallel");
            self.expect("for")?;
            if self.at("(") {
                return self.fail(self.unexpected("a name").help("a loop is written `for i in 0..n { ... }`"));
            }
            let variable = self.name("a name")?;
            self.expect("in")?;
            let over = self.condition()?;
            let promise = self.eat("independent").then(|| self.previous());
            if let Some(word) = promise.filter(|_| !is_parallel) {
                return self.fail(Diagnostic::error(Code::Syntax, word, "only a `parallel for` can be `independent`"));
            }
            ExprKind::For(Box::new(For {
                label,
                is_parallel,
                variable,
                over,
                is_promised: promise.is_some(),
                body: self.block()?,
            }))
        };
        Ok(Expr { kind, at: start.to(self.previous()) })
    }

    fn conditional(&mut self) -> Parse<ExprKind> {
        let condition = Box::new(self.condition()?);
        if self.at("=") {
            return self.fail(
                Diagnostic::error(Code::Syntax, self.here(), "`=` assigns")
                    .help("compare with `==`")
                    .replace(self.here(), "=="),
            );
        }
        let then = self.block()?;
        if !self.eat("else") {
            return Ok(ExprKind::If(condition, then, None));
        }
        if !self.at("if") && !self.at("{") {
            return self.expected("`{` or `if`");
        }
        Ok(ExprKind::If(condition, then, Some(Box::new(self.nested(Self::block_like)?))))
    }

    pub(super) fn label(&mut self) -> Option<Name> {
        (self.kind() == Kind::Label).then(|| self.bump())
    }
}
