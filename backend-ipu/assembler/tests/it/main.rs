//! The assembler against small files whose meaning follows from the machine's description.

mod directives;
mod instructions;
mod linking;
mod macros;
mod preprocessor;
mod robustness;
mod warnings;

use codelet_assembler::{Assembly, Error, Options, Source};
use codelet_machine::image::Image;

fn assemble_with(text: &str, options: &Options) -> Result<Assembly, Error> {
    Assembly::new(&[Source::new("t.S", text)], options)
}

#[track_caller]
fn image(text: &str) -> Image {
    assemble_with(text, &Options::default()).unwrap_or_else(|error| panic!("{error}")).image
}

/// Each slot as the printer spells it.
fn slots(image: &Image) -> Vec<String> {
    image.code.values().map(ToString::to_string).collect()
}

#[track_caller]
fn code(text: &str) -> Vec<String> {
    slots(&image(text))
}

/// The bytes of every section, in order.
#[track_caller]
fn data(text: &str) -> Vec<u8> {
    image(text).sections.into_iter().flat_map(|section| section.data).collect()
}

/// Each text must be refused, with a message that holds the words beside it.
#[track_caller]
fn assert_refused(cases: &[(&str, &str)]) {
    for (text, words) in cases {
        match assemble_with(text, &Options::default()) {
            Ok(_) => panic!("accepted: {text}"),
            Err(error) => assert!(error.to_string().contains(words), "{text}\ngave: {error}\nwanted: {words}"),
        }
    }
}
