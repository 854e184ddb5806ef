//! The C++ function that estimates a vertex's cycles from its lengths and integer members.
//!
//! It lays the fields out one after another, builds their vertex state and tables of rows, and sends each worker
//! through the slice of the code.

use super::CppError;
use super::class::element_type;
use super::name::identifier;
use super::slice::{self, STATE_ADDRESS};
use codelet_ir::layout::{DELTA_ADDRESS_BITS, SHORT_SPAN_ADDRESS_BITS, StateLayout, delta_offset_bits};
use codelet_ir::loops::{BinaryOp, Expr, ExprKind};
use codelet_ir::signature::{Dimension, Extent, Field, FieldId, Layout, Shape, Signature};
use codelet_ir::target::Target;
use codelet_ir::vliw::Function;

/// Tables whose descriptors have room for it lie above tile memory, with this many bytes each.
const FAR_TABLES: u32 = 0x20_0000;
const FAR_TABLE_BYTES: u32 = 0x4_0000;
/// Those of delta lists may be as long but have addresses of 20 bits, so they follow one another below tile memory.
const LIST_TABLES: u32 = 0x8000;

pub fn define(vertex: &Signature, function: &Function, target: Target) -> Result<String, CppError> {
    let error = |message| CppError { message, at: vertex.at };
    let name = identifier(&vertex.name).map_err(error)?;
    let (parameters, statements) = Default::default();
    let next_list_table = format!("{LIST_TABLES:#x}");
    let mut builder = Builder { vertex, target, parameters, statements, low_tables: 0, far_tables: 0, next_list_table };
    let layout = StateLayout::of(vertex);
    vertex.field_ids().for_each(|id| builder.field(id, STATE_ADDRESS + layout.offset(id)));
    let Builder { parameters, statements, low_tables, .. } = builder;
    let data = target.memory().start + low_tables.max(3) * Target::BANK_BYTES;
    let code = slice::walk(name, function, target).map_err(|link| error(link.to_string()))?;
    // The supervisor's frame is put where its copy of the state is the state itself.
    let clocks = match function.supervisor() {
        Some((_, stack)) => format!("supervised(code::{name}, {STATE_ADDRESS:#x}, {stack}, guessed)"),
        None => format!("clocks(code::{name}, {}, guessed)", vertex.workers()),
    };
    Ok(format!(
        "
namespace code {{
inline void {name}(walk1::Walk &walk, std::uint32_t worker) {{
{code}}}
}} // namespace code

// The clock cycles of one launch. `apart` puts the fields far apart, and `*guessed` says whether data matters.
inline std::uint64_t {name}({parameters}bool apart = false, bool *guessed = nullptr) {{
  walk1::Memory memory({data:#x}, apart);
{statements}  return memory.{clocks};
}}
"
    ))
}

struct Builder<'a> {
    vertex: &'a Signature,
    target: Target,
    parameters: String,
    statements: String,
    low_tables: u32,
    far_tables: u32,
    /// A C++ expression.
    next_list_table: String,
}

impl Builder<'_> {
    /// The suffixes keep parameters apart from each other and from the function's own names.
    fn parameter(&mut self, ty: &str, field: &Field, suffix: &str) -> String {
        let name = format!("{}_{suffix}", field.name);
        self.parameters += &format!("{ty}{}{name}, ", if ty.ends_with('&') { "" } else { " " });
        name
    }

    fn field(&mut self, id: FieldId, address: u32) {
        let field = self.vertex.field(id);
        let value = match &field.shape {
            Shape::Member if field.ty.is_float() || field.record.is_some() => return,
            Shape::Member => self.parameter(element_type(field.ty), field, "value"),
            Shape::Scalar => self.place(id),
            Shape::Vector(dimension) => {
                let (data, count) = (self.place(id), self.count_parameter(field, dimension.layout));
                self.descriptor(dimension.layout, &data, &count)
            }
            Shape::Rows { outer, inner } => self.rows(id, outer.layout, inner.layout),
        };
        self.statements += &format!("  memory.block({address:#x}, 0).append({}, {value});\n", field.state_size());
    }

    /// Gives the field's data an address, and returns its name.
    fn place(&mut self, id: FieldId) -> String {
        let field = self.vertex.field(id);
        let least = if field.interleaved { self.target.interleaved_region().start } else { 0 };
        let (name, elements) = (format!("{}_at", field.name), self.elements(id).unwrap_or("0".into()));
        let (size, align) = (field.element_size(), field.align.max(8));
        self.statements +=
            &format!("  const std::uint32_t {name} = memory.place({size} * {elements}, {align}, {least:#x});\n");
        name
    }

    fn count_parameter(&mut self, field: &Field, layout: Layout) -> String {
        layout.max_count().map(|_| self.parameter("std::uint32_t", field, "len")).unwrap_or_default()
    }

    /// Adds the table, in which every row starts at one address, and returns its descriptor.
    fn rows(&mut self, id: FieldId, outer: Layout, inner: Layout) -> String {
        let (field, data) = (self.vertex.field(id), self.place(id));
        let (first, bytes, made) = match outer {
            Layout::OnePtr | Layout::Span => (FAR_TABLES, FAR_TABLE_BYTES, &mut self.far_tables),
            _ => (self.target.memory().start, Target::BANK_BYTES, &mut self.low_tables),
        };
        let table = if outer == Layout::DeltaElements {
            let next = format!("{} + 4 * {}_lens.size()", self.next_list_table, field.name);
            format!("std::uint32_t({})", std::mem::replace(&mut self.next_list_table, next))
        } else {
            *made += 1;
            format!("{:#x}", first + (*made - 1) * bytes)
        };
        let entry = match inner {
            Layout::DeltaElements => format!("length << {}", delta_offset_bits(field.align)),
            _ => self.descriptor(inner, &data, "length"),
        };
        let append = format!("append({}, {entry});\n", inner.entry_size());
        let count = if inner.max_count().is_some() {
            let lengths = self.parameter("const std::vector<std::uint32_t> &", field, "lens");
            self.statements += &format!("  memory.block({table}, 0);\n");
            self.statements += &format!("  for (std::uint32_t length : {lengths}) memory.blocks.back().{append}");
            format!("{lengths}.size()")
        } else {
            self.statements += &format!("  memory.block({table}, {bytes:#x}).{append}");
            self.count_parameter(field, outer)
        };
        if outer == Layout::DeltaElements {
            let word = |address: &str, part: &str| {
                format!("std::uint64_t({address} | ({count} {part}) << {DELTA_ADDRESS_BITS})")
            };
            return format!("{} | {} << 32", word(&data, ">> 8"), word(&table, "& 255"));
        }
        self.descriptor(outer, &table, &count)
    }

    fn descriptor(&self, layout: Layout, address: &str, count: &str) -> String {
        match layout {
            Layout::OnePtr | Layout::DeltaElements => address.into(),
            Layout::Span => format!("{address} | std::uint64_t({count}) << 32"),
            Layout::ShortSpan => format!("{address} | {count} << {SHORT_SPAN_ADDRESS_BITS}"),
            Layout::ScaledPtr32 => format!("({address} - {:#x}) >> {}", self.target.memory().start, layout.shift()),
            Layout::ScaledPtr64 | Layout::ScaledPtr128 => format!("{address} >> {}", layout.shift()),
        }
    }

    /// All the elements of a field, if the parameters tell. It only spaces the fields, so it need not be exact.
    fn elements(&self, id: FieldId) -> Option<String> {
        let field = self.vertex.field(id);
        let Shape::Rows { inner, .. } = &field.shape else { return self.length(id) };
        match &inner.extent {
            Extent::Stored => Some(format!("walk1::sum({}_lens)", field.name)),
            Extent::Computed(each) => Some(format!("{} * {}", self.length(id)?, self.value(each)?)),
            Extent::Like(other) => self.elements(*other),
            Extent::Unknown => None,
        }
    }

    /// The length of a field's outer dimension.
    fn length(&self, id: FieldId) -> Option<String> {
        let field = self.vertex.field(id);
        match &field.shape {
            Shape::Member | Shape::Scalar => Some("1".into()),
            Shape::Rows { inner: Dimension { extent: Extent::Stored, .. }, .. } => {
                Some(format!("std::uint32_t({}_lens.size())", field.name))
            }
            Shape::Vector(outer) | Shape::Rows { outer, .. } => match &outer.extent {
                Extent::Stored => Some(format!("{}_len", field.name)),
                Extent::Computed(length) => self.value(length),
                Extent::Like(other) => self.length(*other),
                Extent::Unknown => None,
            },
        }
    }

    fn value(&self, expr: &Expr) -> Option<String> {
        match &expr.kind {
            _ if expr.ty.is_float() => None,
            ExprKind::Const(bits) => Some(format!("{bits}u")),
            ExprKind::Member(id) => Some(format!("std::uint32_t({}_value)", self.vertex.field(*id).name)),
            ExprKind::Len(id, None) => self.length(*id),
            ExprKind::Convert(operand) => self.value(operand),
            ExprKind::Binary(op, left, right) => {
                let operator = match (op, right.as_const()) {
                    (BinaryOp::Add, _) => "+",
                    (BinaryOp::Sub, _) => "-",
                    (BinaryOp::Mul, _) => "*",
                    (BinaryOp::Div, Some(1..)) => "/",
                    (BinaryOp::Shl, Some(0..32)) => "<<",
                    (BinaryOp::Shr, Some(0..32)) => ">>",
                    _ => return None,
                };
                Some(format!("({} {operator} {})", self.value(left)?, self.value(right)?))
            }
            _ => None,
        }
    }
}
