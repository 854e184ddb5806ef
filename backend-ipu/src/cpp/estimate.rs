//! The C++ function that estimates a vertex's cycles from its lengths and integer members.
//!
//! It builds a vertex state and tables of rows at made-up addresses, aligned and in different memory elements, and
//! sends each worker through the slice of the code.

use super::class::element_type;
use super::name::identifier;
use super::{CppError, slice};
use codelet_ir::layout::{DELTA_ADDRESS_BITS, SHORT_SPAN_ADDRESS_BITS, StateLayout, delta_offset_bits};
use codelet_ir::signature::{Field, Kind, Layout, Shape, Signature};
use codelet_ir::target::Target;
use codelet_ir::vliw::Function;

/// Below tile memory, where no data can be.
pub const STATE_ADDRESS: u32 = 0x1004;
pub const WORKER_BASE: u32 = 0x3_F000;
/// Tables whose descriptors have room for it lie above tile memory, with this many bytes each.
const FAR_TABLES: u32 = 0x20_0000;
const FAR_TABLE_BYTES: u32 = 0x4_0000;

pub fn define(vertex: &Signature, function: &Function, target: Target) -> Result<String, CppError> {
    let error = |message| CppError { message, at: vertex.at };
    let name = identifier(&vertex.name).map_err(error)?;
    let mut builder = Builder::new(vertex, target);
    let layout = StateLayout::of(vertex);
    for id in vertex.field_ids() {
        builder.field(vertex.field(id), layout.offset(id));
    }
    let Builder { parameters, statements, .. } = builder;
    let code = slice::walk(function, target).map_err(|link| error(link.to_string()))?;
    let workers = if vertex.kind == Kind::MultiVertex { Target::WORKERS } else { 1 };
    Ok(format!(
        "\nnamespace code {{\ninline void {name}(walk1::Walk &walk, std::uint32_t worker) {{\n{code}}}\n}} // namespace code\n\n\
         // The clock cycles of one launch. `*guessed` says whether the data decides any of them.\n\
         inline std::uint64_t {name}({parameters}bool *guessed = nullptr) {{\n  \
         std::vector<walk1::Block> blocks{{{{{STATE_ADDRESS:#x}, 0, {{}}}}}};\n{statements}  \
         return walk1::clocks(code::{name}, blocks, {workers}, guessed);\n}}\n"
    ))
}

struct Builder {
    target: Target,
    parameters: String,
    statements: String,
    spacing: u32,
    buffers: u32,
    tables: u32,
}

impl Builder {
    fn new(vertex: &Signature, target: Target) -> Builder {
        let region = target.interleaved_region();
        let buffers = vertex.fields.iter().filter(|field| field.shape != Shape::Member).count().max(1);
        let element = target.element_bytes(region.start);
        let spacing = ((region.len() / buffers) as u32 / element).max(1) * element;
        Builder { target, parameters: String::new(), statements: String::new(), spacing, buffers: 0, tables: 0 }
    }

    /// The suffixes keep parameters apart from each other and from the function's own names.
    fn parameter(&mut self, ty: &str, field: &Field, suffix: &str) -> String {
        let name = format!("{}_{suffix}", field.name);
        self.parameters += &format!("{ty}{}{name}, ", if ty.ends_with('&') { "" } else { " " });
        name
    }

    fn next_buffer(&mut self) -> u32 {
        let region = self.target.interleaved_region();
        self.buffers += 1;
        region.start + (self.buffers - 1) * self.spacing % region.len() as u32
    }

    fn field(&mut self, field: &Field, offset: u32) {
        let value = match &field.shape {
            Shape::Member if field.ty.is_float() || field.record.is_some() => {
                // The state is known only where a block covers it, so a new one starts past this member.
                let next = STATE_ADDRESS + offset + field.state_size();
                self.statements += &format!("  blocks.insert(blocks.begin(), {{{next:#x}, 0, {{}}}});\n");
                return;
            }
            Shape::Member => self.parameter(element_type(field.ty), field, "value"),
            Shape::Scalar => format!("{:#x}", self.next_buffer()),
            Shape::Vector(dimension) => {
                let (address, count) = (self.next_buffer(), self.count(field, dimension.layout));
                self.descriptor(dimension.layout, address, &count)
            }
            Shape::Rows { outer, inner } => self.rows(field, outer.layout, inner.layout),
        };
        let (address, size) = (STATE_ADDRESS + offset, field.state_size());
        self.statements += &format!("  blocks[0].put({address:#x} - blocks[0].address, {size}, {value});\n");
    }

    /// A parameter for the count, if the layout stores one.
    fn count(&mut self, field: &Field, layout: Layout) -> String {
        layout.max_count().map(|_| self.parameter("std::uint32_t", field, "len")).unwrap_or_default()
    }

    /// Adds the table, in which every row starts at one address, and returns its descriptor.
    fn rows(&mut self, field: &Field, outer: Layout, inner: Layout) -> String {
        let data = self.next_buffer();
        let (first, bytes) = match outer {
            Layout::OnePtr | Layout::Span | Layout::DeltaElements => (FAR_TABLES, FAR_TABLE_BYTES),
            _ => (self.target.memory().start, Target::BANK_BYTES),
        };
        let table = first + self.tables * bytes;
        self.tables += 1;
        let (size, entry) = (inner.entry_size(), self.entry(field, inner, data));
        let count = if inner.max_count().is_some() {
            let lengths = self.parameter("const std::vector<std::uint32_t> &", field, "lens");
            self.statements += &format!("  blocks.push_back({{{table:#x}, 0, {{}}}});\n");
            self.statements +=
                &format!("  for (std::uint32_t length : {lengths}) blocks.back().append({size}, {entry});\n");
            format!("{lengths}.size()")
        } else {
            self.statements += &format!(
                "  blocks.push_back({{{table:#x}, {bytes:#x}, {{}}}});\n  blocks.back().append({size}, {entry});\n"
            );
            self.count(field, outer)
        };
        if outer == Layout::DeltaElements {
            let byte =
                |part: &str, word: u32| format!("std::uint64_t({count} {part}) << {}", DELTA_ADDRESS_BITS + 32 * word);
            return format!(
                "{:#x} | {} | {}",
                u64::from(table) << 32 | u64::from(data),
                byte(">> 8", 0),
                byte("& 255", 1)
            );
        }
        self.descriptor(outer, table, &count)
    }

    fn entry(&self, field: &Field, layout: Layout, data: u32) -> String {
        match layout {
            Layout::DeltaElements => format!("length << {}", delta_offset_bits(field.align)),
            _ => self.descriptor(layout, data, "length"),
        }
    }

    fn descriptor(&self, layout: Layout, address: u32, count: &str) -> String {
        let packed = layout.pack(address, 0, self.target.memory().start).unwrap_or(0);
        match layout {
            Layout::Span => format!("{packed:#x} | std::uint64_t({count}) << 32"),
            Layout::ShortSpan => format!("{packed:#x} | {count} << {SHORT_SPAN_ADDRESS_BITS}"),
            _ => format!("{packed:#x}"),
        }
    }
}
