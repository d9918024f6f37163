//! Runs the opcode matrix on every route. The matrix is generated from the translator's lists of accepted
//! opcodes and functions, and the campaign fails unless each of those has been run.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use conformance::matrix::{Batch, Mode, Row, rows_of, samples};
use conformance::panics;
use conformance::routes::{Outcome, Route, Runners, Translation};
use conformance::stage::{self, Inputs, Scene};
use conformance::validator::{Flags, Validator};
use fastrand::Rng;
use spirv_nest::{Module, Opcode};
use spirv_nest_passes::{WGSL_FUNCTIONS, WGSL_OPCODES};

use super::wgsl::{compare_routes, runners};
use super::{Options, Tally};

const NAME: &str = "wgsl-opcodes";

/// How many rows a short round takes of an instruction, in each mode and family.
const SHORT: usize = 1;

/// An instruction that has fewer rows than this repeats them with other constants, until it has this many.
const CONSTANT_ROWS: usize = 16;

const ROWS_PER_SHADER: usize = 48;

struct Matrix {
    validator: Validator,
    runners: Runners,
    tally: Tally,
    /// The opcodes and functions that have given the right result on a route of `to_wgsl`.
    tested: BTreeSet<String>,
    /// What has failed. Only the first fault of each instruction, mode and route is printed and saved.
    faults: BTreeSet<String>,
    /// How many rows have been wrong on some route.
    wrong_rows: usize,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    ensure!(
        !options.takes_real_modules(),
        "it generates its own modules"
    );
    let mut matrix = Matrix {
        validator: Validator::load()?,
        runners: runners()?,
        tally: Tally::default(),
        tested: BTreeSet::new(),
        faults: BTreeSet::new(),
        wrong_rows: 0,
    };
    let opcodes = WGSL_OPCODES.iter().map(ToString::to_string);
    let mut names =
        Vec::from_iter(opcodes.chain(WGSL_FUNCTIONS.iter().map(|it| format!("{it:?}"))));
    if !options.only.is_empty() {
        let unknown = Vec::from_iter(options.only.iter().filter(|it| !names.contains(it)));
        ensure!(unknown.is_empty(), "not accepted: {unknown:?}");
        names.clone_from(&options.only);
    }
    let (mut rng, most) = (Rng::with_seed(options.seed), options.count.unwrap_or(SHORT));
    for mode in Mode::ALL {
        for rows in families(&names, mode, most, &mut rng) {
            for rows in rows.chunks(ROWS_PER_SHADER) {
                matrix
                    .tally
                    .add(format!("rows with operands that are {mode:?}"), rows.len());
                (matrix.run_batch(&Batch::new(rows, mode, &mut rng), rows.len(), mode))
                    .with_context(|| format!("the shader that starts with {}", rows[0]))?;
            }
        }
    }
    if options.only.is_empty() || names.iter().any(|it| rows_of(it).is_empty()) {
        matrix.run_samples()?;
    }

    println!(
        "{NAME}: {} instructions, {} failed",
        names.len(),
        matrix.faults.len()
    );
    print!("{}", matrix.tally);
    let untested = Vec::from_iter(names.iter().filter(|&it| !matrix.tested.contains(it)));
    ensure!(
        untested.is_empty(),
        "accepted, but without a row that is right: {untested:?}"
    );
    ensure!(matrix.faults.is_empty(), "{NAME} failed");
    Ok(())
}

/// The rows of a mode, in groups that can share a shader. Each instruction has at most `most` in a group.
fn families(names: &[String], mode: Mode, most: usize, rng: &mut Rng) -> Vec<Vec<Row>> {
    let mut families = BTreeMap::<_, Vec<Row>>::new();
    for name in names {
        let mut all = rows_of(name);
        all.retain(|it| mode.allows(it));
        rng.shuffle(&mut all);
        all.sort_by_key(Row::family);
        for rows in all.chunk_by(|one, other| one.family() == other.family()) {
            let wanted = match mode {
                Mode::Loaded => rows.len(),
                _ => rows.len().max(CONSTANT_ROWS),
            };
            let chosen = rows.iter().cycle().take(wanted.min(most));
            families
                .entry(rows[0].family())
                .or_default()
                .extend(chosen.cloned());
        }
    }
    families.into_values().collect()
}

/// Whether `to_wgsl` must translate a row for the route. Only wgpu has 64-bit numbers, and for few instructions.
fn must_translate(route: Route, row: &Row) -> bool {
    route <= Route::Wgpu && !row.has_width(64)
}

impl Matrix {
    fn run_batch(&mut self, batch: &Batch, count: usize, mode: Mode) -> Result<()> {
        let all = Vec::from_iter(0..count);
        let (words, constants) = batch.reference(&self.validator)?;
        let inputs = Inputs {
            constants,
            ..batch.buffers()
        };
        let module = Module::from_words(&words)?;
        let scene = Scene::new(&module, &inputs, &self.runners.compilers)?;
        let expected = self.runners.run_original(&scene)?;
        ensure!(
            expected != scene.unwritten(),
            "the original has written nothing"
        );
        for index in (0..count).filter(|&it| !batch.is_sensitive(it, &expected)) {
            let row = batch.row(index);
            if mode == Mode::Loaded {
                eprintln!("{row}: a wrong result would pass");
                self.faults.insert(row.to_string());
            } else {
                // A row whose result is undefined shows only that the shader loads.
                (self.tally).count("rows whose constants leave the result undefined");
            }
        }
        for route in Route::ALL {
            // WebGPU has no 64-bit numbers, so splitting would find nothing to run.
            if route == Route::Dawn
                && batch.row(0).has_width(64)
                && let Translation::Refused(cause) = route.translate(&module, &inputs, &[])?
            {
                (self.tally).add(format!("{route}: refused: {cause:.70}"), count);
                continue;
            }
            // A shader that is refused or fails is bisected, until each row that is at fault has been
            // isolated.
            let (mut pending, mut joint_fault, faults) = (vec![all.clone()], None, self.wrong_rows);
            while let Some(indexes) = pending.pop() {
                let part = match indexes.len() < count || !batch.is_own_reference() {
                    true => batch.shader(&indexes, &self.validator)?.0,
                    false => words.clone(),
                };
                let outcome = panics::catch(|| {
                    let translation = route.translate(&Module::from_words(&part)?, &inputs, &[])?;
                    self.runners.run(route, &translation, &scene, &inputs)
                });
                let row = batch.row(indexes[0]);
                match outcome {
                    Ok(Outcome::Ran(found)) => {
                        for index in indexes {
                            let fault = batch.first_fault(index, &expected, &found);
                            self.note(batch, index, (mode, route), fault)?;
                        }
                    }
                    _ if indexes.len() > 1 => {
                        joint_fault = outcome.err().map(|it| (it, part)).or(joint_fault);
                        pending.extend(split(batch, &indexes));
                    }
                    Ok(Outcome::Refused(cause)) if !must_translate(route, row) => {
                        self.tally.count(format!("{route}: refused: {cause:.70}"));
                    }
                    Ok(Outcome::Lacks(what)) => {
                        self.tally
                            .count(format!("{route}: not run: the device lacks {what}"));
                    }
                    Ok(Outcome::Refused(cause)) => {
                        self.note(
                            batch,
                            indexes[0],
                            (mode, route),
                            Some(format!("refused: {cause}")),
                        )?;
                    }
                    Err(error) => {
                        self.note(batch, indexes[0], (mode, route), Some(format!("{error:#}")))?
                    }
                }
            }
            // Rows can fail together although each is right alone.
            if let Some((error, words)) = joint_fault.filter(|_| self.wrong_rows == faults) {
                let name = format!("{}-and-others-{mode:?}-{route:?}", batch.row(0).name);
                eprintln!(
                    "{}: {error:#.500}",
                    super::save(NAME, &format!("{name}.spv"), &words)?.display()
                );
                self.faults.insert(name);
            }
        }
        Ok(())
    }

    fn note(
        &mut self,
        batch: &Batch,
        index: usize,
        (mode, route): (Mode, Route),
        fault: Option<String>,
    ) -> Result<()> {
        let row = batch.row(index);
        let Some(fault) = fault else {
            self.tally.count(format!("{route}: rows that are right"));
            self.tested
                .extend((route <= Route::Wgpu).then(|| row.name.clone()));
            return Ok(());
        };
        self.wrong_rows += 1;
        self.tally.count(format!("{route}: rows that are wrong"));
        if self.faults.insert(format!("{} {mode:?} {route}", row.name)) {
            let words = batch.shader(&[index], &self.validator)?.0;
            let path = super::save(
                NAME,
                &format!("{}-{mode:?}-{route:?}.spv", row.name),
                &words,
            )?;
            eprintln!("{}: {row}: {fault:.500}", path.display());
        }
        Ok(())
    }

    fn run_samples(&mut self) -> Result<()> {
        for (index, sample) in samples::all(&self.runners.compilers, &self.validator)?
            .iter()
            .enumerate()
        {
            (self.validator.validate(&sample.words, Flags::STRICT)).context(sample.name.clone())?;
            let (module, inputs) = (Module::from_words(&sample.words)?, Inputs::default());
            let mut run = |routes: &[Route]| {
                let runners = (&mut self.runners, routes);
                panics::catch(|| {
                    compare_routes(runners, &module, &inputs, stage::agree, &mut self.tally)
                })
            };
            let outcomes = [run(&Route::ALL[..2]), run(&Route::ALL[2..])];
            if matches!(outcomes[0], Ok(1..)) {
                self.tested
                    .extend(opcodes_of(&sample.words).map(|it| it.to_string()));
            }
            let errors = Vec::from_iter(
                outcomes
                    .into_iter()
                    .filter_map(|it| Some(it.err()?.to_string())),
            );
            if !errors.is_empty() {
                let path = super::save(NAME, &format!("sample-{index}.spv"), &sample.words)?;
                eprintln!(
                    "{}: {}: {}",
                    path.display(),
                    sample.name,
                    errors.join("\n    ")
                );
                self.faults.insert(sample.name.clone());
            }
        }
        Ok(())
    }
}

/// Splits a list of rows in two. If the rows belong to several instructions, the split falls between two
/// instructions.
fn split(batch: &Batch, indexes: &[usize]) -> [Vec<usize>; 2] {
    let name = |at: usize| &batch.row(indexes[at]).name;
    let boundaries = (1..indexes.len()).filter(|&at| name(at - 1) != name(at));
    let middle = indexes.len() / 2;
    let at = boundaries
        .min_by_key(|at| at.abs_diff(middle))
        .unwrap_or(middle);
    [indexes[..at].to_vec(), indexes[at..].to_vec()]
}

fn opcodes_of(words: &[u32]) -> impl Iterator<Item = Opcode> {
    let next = |&at: &usize| Some(at + (words[at] >> 16) as usize).filter(|&it| it < words.len());
    std::iter::successors(Some(5), next).map(|at| Opcode(words[at] as u16))
}
