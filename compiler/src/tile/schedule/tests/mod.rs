//! Tests on machine IR that is built by hand or at random. Each schedule passes the checker on its way out.

mod faults;
mod loops;
mod random;

use super::{Scheduled, schedule};
use crate::tile::mir::{self, testing::Builder};
use crate::tile::{Error, Options};

fn verify_and_schedule(builder: &Builder, optimise_for_size: bool) -> Result<Scheduled, Error> {
    let options = Options { optimise_for_size, ..Options::default() };
    assert_eq!(mir::verify(&builder.function, options.target), Ok(()));
    schedule(&builder.function, &builder.signature(), &options)
}
