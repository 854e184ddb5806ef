//! What a field is given for a run.

use codelet_ir::arguments::{Argument, Bytes};
use codelet_ir::signature::{Field, Shape};
use codelet_runtime::number::Number;
use half::f16;

use crate::Type;

/// A type whose slices a kernel can borrow: `u8`, `i8`, `u16`, `i16`, `u32`, `i32`, [`f16`](crate::f16) and `f32`.
/// A vector of `bool` takes `u8`, since a kernel could store any byte in it.
pub trait Element: sealed::Element {}

mod sealed {
    pub trait Element: Sized {
        const TYPE: crate::Type;
        fn bytes(elements: &[Self]) -> &[u8];
        fn bytes_mut(elements: &mut [Self]) -> &mut [u8];
    }
}

/// What a field is given: a number, or elements that are borrowed and never copied by `host` or `interp`.
///
/// It is made from any number or `bool`, from a slice, array or `Vec` of an [`Element`], or by the functions here.
///
/// ```
/// use codelet::Value;
///
/// let module = codelet::compile(
///     "vertex Count(rows: in [[u16]], total: out u32) {
///          total = 0;
///          for row in rows { total += row.len; }
///      }",
/// )?;
/// let (rows, mut total) = ([vec![7u16, 8], vec![9]], [0u32]);
/// module.kernel("Count")?.call().with("rows", Value::rows(&rows)).with("total", &mut total).run()?;
/// assert_eq!(total, [3]);
/// # Ok::<(), codelet::Error>(())
/// ```
#[derive(Debug)]
pub struct Value<'a>(Form<'a>);

#[derive(Debug)]
enum Form<'a> {
    Number(f64),
    /// With no type, the bytes suit any field.
    Elements(Option<Type>, Bytes<'a>),
    Rows(Vec<Value<'a>>),
    Shaped(Box<Form<'a>>, Vec<u64>),
}

impl<'a> Value<'a> {
    /// A vector of vectors.
    pub fn rows(rows: impl IntoIterator<Item = impl Into<Value<'a>>>) -> Value<'a> {
        Value(Form::Rows(rows.into_iter().map(Into::into).collect()))
    }

    /// The elements of an array with several sides, in row-major order. The members that its shape implies need no
    /// value. A plain slice suits such a field too, if they have one.
    ///
    /// ```
    /// use codelet::Value;
    ///
    /// let module = codelet::compile(
    ///     "vertex Totals(x: in [i32; rows, cols], y: out [i32; rows], rows: u32, cols: u32) {
    ///          for r in 0..rows { y[r] = sum(x[r]); }
    ///      }",
    /// )?;
    /// let (x, mut y) = ([1, 2, 3, 4, 5, 6], [0; 2]);
    /// module.kernel("Totals")?.call().with("x", Value::shaped(&x, &[2, 3])).with("y", &mut y).run()?;
    /// assert_eq!(y, [6, 15]);
    /// # Ok::<(), codelet::Error>(())
    /// ```
    pub fn shaped(elements: impl Into<Value<'a>>, shape: &[usize]) -> Value<'a> {
        Value(Form::Shaped(Box::new(elements.into().0), shape.iter().map(|&side| side as u64).collect()))
    }

    pub(crate) fn shape(&self) -> Option<Vec<u64>> {
        if let Form::Shaped(_, shape) = &self.0 { Some(shape.clone()) } else { None }
    }

    /// Elements of any type, records included, as their little-endian bytes.
    pub fn bytes(bytes: &'a [u8]) -> Value<'a> {
        Value(Form::Elements(None, Bytes::Shared(bytes)))
    }

    /// As [`Value::bytes`], for a field that is written.
    pub fn bytes_mut(bytes: &'a mut [u8]) -> Value<'a> {
        Value(Form::Elements(None, Bytes::Exclusive(bytes)))
    }

    /// `home` holds a number that the field takes by address.
    pub(crate) fn into_argument(self, field: &Field, home: &'a mut [u8; 4]) -> Result<Argument<'a>, String> {
        match (self.0, &field.shape) {
            (Form::Number(number), Shape::Member) => Number::Value(number).bits(field.ty).map(Argument::Member),
            (Form::Number(number), Shape::Scalar) if !field.is_written() && field.record.is_none() => {
                *home = Number::Value(number).bits(field.ty)?.to_le_bytes();
                Ok(Argument::Vector(Bytes::Shared(&home[..field.ty.size() as usize])))
            }
            (_, Shape::Member) => Err("expected a number".into()),
            (Form::Rows(rows), _) => {
                rows.into_iter().map(|row| row.0.elements(field)).collect::<Result<_, _>>().map(Argument::Rows)
            }
            (form, _) => form.elements(field).map(Argument::Vector),
        }
    }
}

impl<'a> Form<'a> {
    fn elements(self, field: &Field) -> Result<Bytes<'a>, String> {
        let wanted = Type::of(field.ty);
        match self {
            Form::Shaped(elements, _) => elements.elements(field),
            Form::Elements(None, bytes) => Ok(bytes),
            Form::Elements(..) if field.record.is_some() => Err("expected the bytes of records".into()),
            Form::Elements(Some(ty), bytes) if ty == wanted || (ty, wanted) == (Type::U8, Type::Bool) => Ok(bytes),
            Form::Elements(Some(ty), _) => Err(format!("expected elements of {wanted}, found {ty}")),
            Form::Number(_) | Form::Rows(_) => Err(format!("expected a slice of {wanted}")),
        }
    }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Value<'_> {
            fn from(number: $number) -> Self {
                Value(Form::Number(number.into()))
            }
        }
    )*};
}

numbers!(bool, u8, i8, u16, i16, u32, i32, f16, f32, f64);

macro_rules! elements {
    ($($element:ty: $ty:ident),*) => {$(
        impl Element for $element {}

        impl sealed::Element for $element {
            const TYPE: Type = Type::$ty;

            fn bytes(elements: &[Self]) -> &[u8] {
                zerocopy::IntoBytes::as_bytes(elements)
            }

            fn bytes_mut(elements: &mut [Self]) -> &mut [u8] {
                zerocopy::IntoBytes::as_mut_bytes(elements)
            }
        }
    )*};
}

elements!(u8: U8, i8: I8, u16: U16, i16: I16, u32: U32, i32: I32, f16: F16, f32: F32);

macro_rules! containers {
    ($($container:ty $(, const $len:ident)?;)*) => {$(
        impl<'a, T: Element $(, const $len: usize)?> From<&'a $container> for Value<'a> {
            fn from(elements: &'a $container) -> Self {
                Value(Form::Elements(Some(T::TYPE), Bytes::Shared(T::bytes(elements))))
            }
        }

        impl<'a, T: Element $(, const $len: usize)?> From<&'a mut $container> for Value<'a> {
            fn from(elements: &'a mut $container) -> Self {
                Value(Form::Elements(Some(T::TYPE), Bytes::Exclusive(T::bytes_mut(elements))))
            }
        }
    )*};
}

containers!([T]; Vec<T>; [T; N], const N;);
