//! Prints a kernel's heading and signature.

use super::print::{list, name, position};
use super::{ACCESS, LAYOUT, spelling};
use crate::loops::Kernel;
use crate::signature::{Convention, Dimension, Extent, Field, Kind, RecordMember, Shape, Slot};
use std::fmt::{self, Formatter};

fn slot(slot: &Slot) -> String {
    match slot {
        Slot::Main(number) => format!("main {number}"),
        Slot::Aux(number) => format!("aux {number}"),
        Slot::Stack(words) => format!("stack {words}"),
    }
}

fn write_convention(f: &mut Formatter, convention: &Convention) -> fmt::Result {
    let Convention { arguments, link, preserves_main, preserves_aux, scratch, has_stack, result } = convention;
    let homes = list(arguments.iter().map(|words| format!("({})", list(words.iter().map(slot)))));
    write!(f, "    arguments ({homes}) link {link} preserves {preserves_main:#x} {preserves_aux:#x}")?;
    write!(f, " scratch {} .. {}{}", scratch.start, scratch.end, if *has_stack { " has_stack" } else { "" })?;
    match result {
        Some((ty, home)) => writeln!(f, " returns {ty} {}", slot(home)),
        None => writeln!(f),
    }
}

fn record_member(member: &RecordMember) -> String {
    let len = member.len.map(|len| format!("[{len}]")).unwrap_or_default();
    format!("{}: {}{len} at {}", name(&member.name), member.ty, member.offset)
}

impl Kernel {
    pub(super) fn write_signature(&self, f: &mut Formatter) -> fmt::Result {
        let signature = &self.signature;
        let kind = match signature.kind {
            Kind::Vertex => "vertex",
            Kind::MultiVertex => "multi_vertex",
            Kind::Function(_) => "function",
            Kind::Supervisor => "supervisor_vertex",
            Kind::SupervisorFunction(_) => "supervisor_function",
        };
        writeln!(f, "{kind} {} as {:?}{} {{", name(&signature.name), signature.export, position(signature.at))?;
        if let Some(convention) = signature.kind.convention() {
            write_convention(f, convention)?;
        }
        signature.fields.iter().try_for_each(|field| self.write_field(f, field))?;
        for (condition, at) in &signature.requires {
            writeln!(f, "    requires {}{}", self.show(condition), position(*at))?;
        }
        signature.apart.iter().try_for_each(|&(a, b)| writeln!(f, "    apart {} {}", self.field(a), self.field(b)))
    }

    fn write_field(&self, f: &mut Formatter, field: &Field) -> fmt::Result {
        let shape = match &field.shape {
            Shape::Member => "member".into(),
            Shape::Scalar => "scalar".into(),
            Shape::Vector(only) if field.sides.is_empty() => self.dimension(only),
            Shape::Vector(only) => {
                let sides = list(field.sides.iter().map(|side| self.show(side).to_string()));
                format!("{} sides ({sides})", self.dimension(only))
            }
            Shape::Rows { outer, inner } => self.dimension(outer) + &self.dimension(inner),
        };
        let access = spelling(ACCESS, field.access);
        write!(f, "    field ${}: {} {shape} {access} align {}", name(&field.name), field.ty, field.align)?;
        if field.interleaved {
            f.write_str(" interleaved")?;
        }
        if let Some(record) = &field.record {
            let members = list(record.members.iter().map(record_member));
            write!(f, " record {} units {} ({members})", name(&record.name), record.units)?;
        }
        writeln!(f, "{}", position(field.at))
    }

    fn dimension(&self, dimension: &Dimension) -> String {
        let extent = match &dimension.extent {
            Extent::Stored => String::new(),
            Extent::Computed(length) => format!("; {}", self.show(length)),
            Extent::Like(other) => format!(" like {}", self.field(*other)),
            Extent::Unknown => " unknown".into(),
        };
        format!("[{}{extent}]", spelling(LAYOUT, dimension.layout))
    }
}
