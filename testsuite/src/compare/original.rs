//! Judges a hand-written original, live or from its record, by the interpreter's results.

use codelet_ir::types::Type;
use codelet_runtime::engine::{Engine, Failure, Output, Settings};
use codelet_runtime::number::{Number, value};
use codelet_runtime::program::draws;

use super::{CaseReport, Comparison, Culprit, Finding, Method, Trial};
use crate::difference::{self, Checksum};
use crate::golden::{Record, spots};
use crate::statistics::{self, Sample};

impl Comparison<'_> {
    pub(super) fn check_assembly(&self, trial: &Trial, report: &mut CaseReport) {
        let mut record = Record { case: report.case.clone(), ..Record::default() };
        let verdict = match self.run_original(trial, &mut report.notes) {
            Ok(outputs) => {
                record.slots = outputs.iter().map(|output| output.slots).sum();
                record.clocks = outputs.iter().map(|output| output.supervised_clocks).sum();
                record.crc32 = Some(self.checksum(&outputs));
                let verdict = self.judge(trial, &outputs);
                if self.tolerance.is_some() && verdict != Ok(Method::Exact) {
                    record.spots = self.spots(&outputs[0]);
                }
                verdict
            }
            Err(fault) => Err(fault),
        };
        // A checksum could not show these again.
        if record.crc32.is_none() || self.draws() {
            record.fault = verdict.clone().err();
        }
        report.conclude(record, verdict);
    }

    pub(super) fn check_record(&self, record: &Record, trial: &Trial, report: &mut CaseReport) {
        let ours = self.checksum(&trial.expected);
        let verdict = match (&record.fault, &record.crc32, trial.expected.first()) {
            (Some(fault), ..) => Err(fault.clone()),
            (_, Some(crc32), _) if *crc32 == ours => Ok(Method::Exact),
            (.., Some(expected)) if !record.spots.is_empty() && !self.draws() => self.check_spots(record, expected),
            (_, Some(crc32), Some(_)) if !self.draws() => {
                Err(format!("the outputs' checksum is {crc32}, but the interpreter's is {ours}"))
            }
            _ => Ok(Method::SlotsOnly),
        };
        report.conclude(record.clone(), verdict);
    }

    fn draws(&self) -> bool {
        draws(self.program.kernel(self.kernel))
    }

    /// An original may bend the contract in ways that hardware lets pass, such as a longer over-read. That is
    /// noted, and it is then judged by its results and by what it wrote.
    fn run_original(&self, trial: &Trial, notes: &mut Vec<String>) -> Result<Vec<Output>, String> {
        let (code, signature) = self.original_code().ok_or("there is no code to run")?;
        let mut settings = self.settings;
        let mut outputs = Vec::new();
        for (number, launch) in trial.launches.iter().enumerate() {
            let run = |settings: &Settings| {
                code.run(signature, Engine::Sim, &trial.fields, launch, &trial.settings(number, settings))
            };
            let output = match run(&settings) {
                Err(Failure::Contract(fault)) => {
                    settings.allows_any_read = true;
                    notes.push(format!("the original breaks the contract: {}", self.in_launch(trial, number, &fault)));
                    run(&settings)
                }
                output => output,
            };
            outputs.push(output.map_err(|failure| self.failure_in(trial, number, &failure))?);
        }
        Ok(outputs)
    }

    fn judge(&self, trial: &Trial, outputs: &[Output]) -> Result<Method, String> {
        let first_difference = |tolerance| {
            outputs.iter().enumerate().find_map(|(number, output)| {
                let detail = difference::first(self.signature(), trial.expected(number)?, output, tolerance)?;
                Some(self.in_launch(trial, number, &detail))
            })
        };
        match first_difference(None) {
            None if trial.expected.is_empty() => Ok(Method::SlotsOnly),
            None => Ok(Method::Exact),
            Some(_) if self.draws() => {
                self.compare_distributions(&trial.expected, outputs).map_or(Ok(Method::Statistical), Err)
            }
            Some(_) => first_difference(self.tolerance).map_or(Ok(Method::Tolerance), Err),
        }
    }

    fn compare_distributions(&self, expected: &[Output], actual: &[Output]) -> Option<String> {
        let [expected, actual] = [expected, actual].map(|outputs| {
            outputs.iter().map(|output| difference::values(self.signature(), output)).collect::<Vec<_>>()
        });
        expected[0].iter().enumerate().find_map(|(index, (name, scalars))| {
            let [expected, actual]: [Sample; 2] = [&expected, &actual].map(|launches| {
                launches
                    .iter()
                    .map(|fields| fields[index].1.iter().map(|&(ty, bits)| value(ty, bits)).collect())
                    .collect()
            });
            // Two units in the last place.
            let resolution = match scalars.first()?.0 {
                Type::F16 => 0.5f64.powi(9),
                Type::F32 => 0.5f64.powi(22),
                _ => 0.0,
            };
            let detail = statistics::difference(&expected, &actual, resolution)?;
            Some(format!("`{name}` has another distribution than the interpreter's: {detail}"))
        })
    }

    fn checksum(&self, outputs: &[Output]) -> String {
        let mut checksum = Checksum::default();
        outputs.iter().for_each(|output| checksum.add(self.signature(), output));
        checksum.finish()
    }

    fn spots(&self, output: &Output) -> Vec<Vec<Number>> {
        let thin = |(_, scalars): (String, Vec<(Type, u32)>)| {
            spots(scalars.len()).map(|at| Number::Bits(scalars[at].1)).collect()
        };
        difference::values(self.signature(), output).into_iter().map(thin).collect()
    }

    fn check_spots(&self, record: &Record, expected: &Output) -> Result<Method, String> {
        for (index, (name, scalars)) in difference::values(self.signature(), expected).into_iter().enumerate() {
            for (spot, at) in spots(scalars.len()).enumerate() {
                let (ty, expected) = scalars[at];
                let recorded = record.spots.get(index).and_then(|values| values.get(spot));
                let actual = recorded.ok_or("the record holds fewer values than the outputs have")?.bits(ty)?;
                if !difference::agree(ty, expected, actual, self.tolerance) {
                    return Err(difference::describe(&format!("value {at} of `{name}`"), ty, expected, actual));
                }
            }
        }
        Ok(Method::Tolerance)
    }
}

impl CaseReport {
    fn conclude(&mut self, record: Record, verdict: Result<Method, String>) {
        self.original = Some(record);
        match verdict {
            Ok(method) => self.method = method,
            Err(detail) => self.findings.push(Finding { culprit: Culprit::Original, detail }),
        }
    }
}
