//! Refuses settings that leave an array, a cooperative type or a workgroup without a positive size.

use std::collections::{BTreeMap, HashMap, HashSet};

use spirv_nest::analysis::{Evaluated, Folding, NoValue};
use spirv_nest::{Editor, Extent, Id, Module, Opcode, Type};

use super::Setting;
use super::names::describe;
use crate::PassError;

/// A size that a specialization constant gives.
struct Size {
    /// What this is the size of, in the words of a message.
    subject: &'static str,
    constant: Id,
    /// Which component, if the constant is a vector.
    component: Option<u32>,
    /// The array type, if the size is the length of an array.
    array: Option<Id>,
}

/// Fails if the settings make a size zero or negative. `editor` holds `input` with `settings`
/// applied. Constants that are not set count with their defaults.
///
/// Returns the array types whose lengths have changed, each with the [`causes`].
pub(super) fn require_positive(
    input: &Module<'_>,
    editor: &mut Editor<'_>,
    settings: &HashMap<u32, Setting>,
) -> Result<HashMap<Id, String>, PassError> {
    let sizes = sizes(input);
    let mut resized = HashMap::new();
    if sizes.is_empty() {
        return Ok(resized);
    }
    let fixed = &*editor.snapshot()?;
    let [before, after] = [input, fixed].map(|it| Folding::specialized(it, |_| None));
    let certain = Folding::new(fixed);
    for size in sizes {
        let value = |folding: &Folding<'_>| folding.part(size.constant, size.component.as_slice());
        // An invalid default that the settings do not affect is not an error: the host may still
        // override it.
        let is_touched = value(&after) != value(&before) || value(&certain) == value(&after);
        if let Some(fault) = fault(input, &size, value(&after)).filter(|_| is_touched) {
            return Err(PassError::Unfit(format!(
                "{} must be positive, but would be {fault} with {}",
                size.subject,
                causes(input, size.constant, settings)
            )));
        }
        if let Some(array) = size.array.filter(|_| value(&after) != value(&before)) {
            resized.insert(array, causes(input, size.constant, settings));
        }
    }
    Ok(resized)
}

fn sizes(module: &Module<'_>) -> Vec<Size> {
    let mut sizes = Vec::new();
    for global in module.instructions() {
        // A type's sizes are among its operands, which start with the type of its elements.
        let (subject, positions) = match global.opcode() {
            Opcode::TypeArray => ("an array length", 1..2),
            Opcode::TypeVectorIdEXT => ("a vector length", 1..2),
            Opcode::TypeCooperativeMatrixKHR | Opcode::TypeCooperativeMatrixNV => {
                ("the size of a cooperative matrix", 2..4)
            }
            Opcode::Function => break,
            _ => continue,
        };
        let operands = global.operand_words().get(positions).unwrap_or_default();
        let constants = operands
            .iter()
            .filter_map(|&it| module.spec_constant(Id(it)));
        sizes.extend(constants.map(|it| {
            Size {
                subject,
                constant: it.id,
                component: None,
                array: global
                    .result_id()
                    .filter(|_| global.opcode() == Opcode::TypeArray),
            }
        }));
    }
    let extents = module.entry_points().filter_map(|it| it.workgroup_size());
    for extent in extents.flatten() {
        if let Extent::Specializable {
            constant,
            component,
        } = extent
        {
            sizes.push(Size {
                subject: "a workgroup size",
                constant,
                component,
                array: None,
            });
        }
    }
    sizes
}

/// The value as a message shows it, if it is not a valid size.
fn fault(module: &Module<'_>, size: &Size, value: Evaluated) -> Option<String> {
    let value = match value {
        Ok(value) => value,
        Err(reason) => return (reason == NoValue::Undefined).then(|| "undefined".into()),
    };
    let is_signed = matches!(
        module.value_type(size.constant),
        Some(Type::Int {
            is_signed: true,
            ..
        })
    );
    // Compilers compute sizes without a sign, so a negative result wraps around to a huge one.
    let may_wrap =
        value.width() >= 32 && module.definition(size.constant)?.opcode() == Opcode::SpecConstantOp;
    match value.signed() {
        0 => Some("0".into()),
        negative @ ..0 if is_signed || may_wrap => Some(negative.to_string()),
        _ => None,
    }
}

/// Lists the constants that `size` is computed from, with the value of each.
fn causes(module: &Module<'_>, size: Id, settings: &HashMap<u32, Setting>) -> String {
    let (mut pending, mut seen, mut causes) = (vec![size], HashSet::new(), BTreeMap::new());
    while let Some(id) = pending.pop() {
        let Some(constant) = module.spec_constant(id).filter(|_| seen.insert(id)) else {
            continue;
        };
        if let Some((spec_id, name)) = constant.spec_id.zip(describe(module, constant)) {
            let value =
                (settings.get(&spec_id)).map_or("at its default".into(), |it| format!("= {it}"));
            causes.insert(spec_id, format!("constant {name} {value}"));
        }
        let operands = module.definition(id).map(|it| module.operands(it));
        pending.extend(
            operands
                .into_iter()
                .flatten()
                .filter_map(|it| it.ok()?.id()),
        );
    }
    match causes.is_empty() {
        true => "any settings".into(),
        false => Vec::from_iter(causes.into_values()).join(" and "),
    }
}
