//! The source view: any module as pseudocode, for people to read and compare.
//!
//! It runs the passes of [`crate::print`] on the module as it is, with no lowering. Three rules keep the text true:
//!
//! - An operator is used only where it means what a C programmer expects for the types of its operands. Every other
//!   instruction is a call with the name of its opcode.
//! - No read or effect moves past a write that could change it, or past another effect.
//! - No name depends on an id, so two builds of a shader differ only where their code does.

mod declarations;
mod effects;
mod expressions;
mod flat;
mod folding;
mod functions;
mod globals;
mod names;
mod nesting;
mod operators;

use spirv_nest::analysis::{CallGraph, Divergence, TripCounts};
use spirv_nest::{Capability, ControlFlowStructurizer, Decoration, Function, Id, Module};

use crate::print::folding::plan_values;
use crate::print::lines::Lines;
use crate::print::outline::{Outline, Step};
use crate::print::text::{Expr, Text};
use crate::print::values::Values;
use crate::{Map, PassError, Set};
use effects::Routine;
use functions::Pseudocode;
use names::Names;
use nesting::Obstacle;

/// How many bytes of text any module may become, and how many more for each of its words.
const MAX_TEXT: usize = 1 << 20;
const MAX_TEXT_PER_WORD: usize = 1024;

/// What [`to_source`] prints.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SourceOptions {
    /// Only these functions, and the declarations that they use. `None` prints the whole module.
    pub functions: Option<Vec<Id>>,
    /// Only the control flow of each function, without its other statements.
    pub is_outline: bool,
}

/// Prints a module as pseudocode, as `spirv-nest show --format source` does.
///
/// It takes any module that can be read, valid or not. The text is for people: no compiler takes it, and its wording
/// may change between releases.
///
/// ```
/// # let bytes = testkit::fixture("shaders/raymarch.spv");
/// use spirv_nest_passes::{SourceOptions, to_source};
///
/// let module = spirv_nest::Module::from_bytes(&bytes)?;
/// assert!(to_source(&module, &SourceOptions::default())?.contains("fn main() {"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If the text would be out of all proportion to the module, or longer than 1 GiB.
pub fn to_source(module: &Module<'_>, options: &SourceOptions) -> Result<String, PassError> {
    let inferred = nesting::infer(module);
    let rewritten = inferred.as_ref().ok().and_then(Option::as_ref);
    let mut printer = Printer::new(rewritten.map_or(module, |it| it.module()));
    printer.restructured.extend(
        rewritten
            .iter()
            .flat_map(|it| it.changes())
            .map(|it| it.function()),
    );
    printer.obstacle = inferred.as_ref().err().copied();
    printer.print(options)
}

struct Printer<'m> {
    module: &'m Module<'m>,
    grammar: Pseudocode<'m>,
    divergence: Divergence<'m>,
    trip_counts: TripCounts,
    is_kernel: bool,
    /// The functions whose nesting has been inferred.
    restructured: Set<Id>,
    /// What kept the module from being restructured.
    obstacle: Option<Obstacle>,
    /// Why each function that is printed as a list of blocks is not nested, by the function's offset.
    flat: Map<usize, Obstacle>,
    /// Whether two parameters can point to the same memory without saying so.
    may_alias_params: bool,
    text: Text,
    /// The most bytes of text that the module may become.
    limit: usize,

    values: Values,
    outline: Outline<'m>,
    /// The functions that have been planned. Callees come first.
    routines: Vec<Routine<'m>>,
    routine_of: Map<Id, usize>,
    /// The variables and parameters whose address is kept in a value, through which any code may reach them.
    escaped: Set<Id>,
    /// The ids that are an operand in some planned function, other than of debug information.
    used: Set<Id>,
    /// The global variables that are `Volatile`, as a whole or in a member.
    volatile: Set<Id>,

    names: Names<'m>,
    /// The names of each struct's members.
    members: Map<Id, Vec<Expr>>,
    /// The full text of each type and constant that goes by a name.
    definitions: Map<Id, Expr>,
    /// The globals that the text uses.
    needed: Set<Id>,
    /// The globals that the text uses, and whose declarations have not been written yet.
    pending: Vec<Id>,

    /// The function that is being printed.
    lines: Lines,
}

impl<'m> Printer<'m> {
    fn new(module: &'m Module<'m>) -> Self {
        let words: usize = module.instructions().map(|it| it.words().len()).sum();
        // Spans of the text have 32 bits.
        let limit = words
            .saturating_mul(MAX_TEXT_PER_WORD)
            .saturating_add(MAX_TEXT)
            .min(1 << 30);
        let has_volatile = module
            .annotations()
            .any(|it| it.kind() == Decoration::Volatile);
        let is_kernel = module.capabilities().any(|it| it == Capability::Kernel);
        Self {
            module,
            grammar: Pseudocode {
                module,
                has_volatile,
            },
            divergence: Divergence::new(module),
            trip_counts: TripCounts::new(module),
            is_kernel,
            may_alias_params: is_kernel || effects::passes_a_variable_twice(module),
            restructured: Set::default(),
            obstacle: None,
            flat: Map::default(),
            text: Text::new(words * 4, limit),
            limit,
            values: Values::new(module),
            outline: Outline::default(),
            routines: Vec::new(),
            routine_of: Map::default(),
            escaped: Set::default(),
            used: Set::default(),
            volatile: Set::default(),
            names: Names::default(),
            members: Map::default(),
            definitions: Map::default(),
            needed: Set::default(),
            pending: Vec::new(),
            lines: Lines::of_pseudocode(),
        }
    }

    fn print(mut self, options: &SourceOptions) -> Result<String, PassError> {
        let chosen: Option<Set<Id>> = options
            .functions
            .as_ref()
            .map(|it| it.iter().copied().collect());
        let is_shown =
            |function: &Function<'_>| chosen.as_ref().is_none_or(|it| it.contains(&function.id()));
        // A constant or an initializer can hold the address of a variable.
        self.find_variables();
        self.spell_globals()?;
        self.survey(self.module.functions().filter(is_shown));

        let mut shown: Vec<usize> = (0..self.routines.len())
            .filter(|&it| is_shown(&self.routines[it].function))
            .collect();
        shown.sort_by_key(|&it| self.routines[it].function.offset());
        let (mut functions, entry_points) = (String::new(), self.entry_points());
        for index in shown {
            let function = self.routines[index].function.id();
            functions.push('\n');
            self.write_entry_points(
                entry_points.get(&function).map_or(&[], |it| it),
                &mut functions,
            )?;
            self.write_function(index, options.is_outline, &mut functions);
            self.require_room(&functions)?;
        }
        let declarations = self.declarations(chosen.is_none())?;
        Ok(format!("{declarations}{functions}").trim_start().to_owned())
    }

    /// Outlines and plans `functions`, and all that they call.
    fn survey(&mut self, functions: impl Iterator<Item = Function<'m>> + Clone) {
        let module = self.module;
        let callees_first =
            CallGraph::new(module).reachable_from(functions.clone().map(Function::id));
        let (mut structurizer, mut seen) = (ControlFlowStructurizer::new(), Set::default());
        // Position 0 means "never".
        self.outline.steps.push(Step::Nothing);
        // A damaged module may give two functions one id, which finds only one of them.
        let all = callees_first
            .into_iter()
            .filter_map(|it| module.function(it))
            .chain(functions);
        for function in all.filter(|it| seen.insert(it.offset())) {
            let (start, origins) = (self.outline.steps.len(), self.outline.origins.len());
            let obstacle = match structurizer.structurize(function) {
                Ok(tree) => {
                    let added = self.outline.add_tree(function, &tree, &mut self.grammar);
                    added.err().map(|_| Obstacle::Invalid)
                }
                Err(_) => Some(Obstacle::of(function, self.obstacle)),
            };
            if let Some(obstacle) = obstacle {
                self.flat.insert(function.offset(), obstacle);
                self.outline.steps.truncate(start);
                self.outline.origins.truncate(origins);
                flat::add_function(&mut self.outline, function, &self.grammar);
            }
            let routine = self.find_effects(function, start..self.outline.steps.len());
            plan_values(self, routine.steps.clone());
            self.routine_of.insert(function.id(), self.routines.len());
            self.routines.push(routine);
        }
    }

    fn require_room(&self, output: &str) -> Result<(), PassError> {
        if self.text.is_full() || output.len() > self.limit {
            return Err(PassError::Unfit(format!(
                "the source view would be longer than its limit for this module, {} bytes",
                self.limit
            )));
        }
        Ok(())
    }
}
