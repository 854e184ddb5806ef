//! Checks a function that nothing calls, as in a file made to be imported, by calling it with made-up arguments.

use super::types::Ty;
use super::value::{Rows, Slice, Value};
use super::{Lower, Lowerer};
use crate::front::syntax::ast::{Function, Param};
use codelet_ir::types::Type;

impl<'a> Lowerer<'a> {
    pub(super) fn check_unused(&mut self, function: &'a Function) -> Lower<()> {
        let Some(body) = &function.body else { return Ok(()) };
        self.frame.call = Some((&function.name, function.name.at));
        let arguments = function.params.iter().map(|param| Ok((self.made_up(param)?, param.name.at)));
        let arguments = arguments.collect::<Lower<_>>()?;
        self.bind_params(function, arguments)?;
        self.function_body(function, body).map(drop)
    }

    fn made_up(&mut self, param: &'a Param) -> Lower<Value> {
        let errors = self.errors.len();
        if let Ok(ty) = self.sized_type(&param.ty) {
            return Ok(Value::Object(ty.clone(), Box::new(self.temporary(&param.name.text, &ty))));
        }
        self.errors.truncate(errors);
        let (depth, name) = param.ty.peel();
        let mut element = self.named_type(name)?;
        let (start, len) = (self.temporary(&param.name.text, &element), self.new_var("len", Type::U32, false));
        // Only the two outer brackets can lack a constant length. Any index fits the inner ones.
        for _ in 2..depth {
            element = Ty::Array(element.into(), u32::MAX);
        }
        let each = Slice { element, start, len: Some(self.var(len)) };
        Ok(match depth {
            0 => Value::Object(each.element, Box::new(each.start)),
            1 => Value::Slice(Box::new(each)),
            _ => Value::Rows(Rows { len: each.len.clone(), each, lengths: None }.into()),
        })
    }
}
