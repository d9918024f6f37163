//! How the time of `specialize` and `instrument` grows on shapes that invite repeated work.

use std::path::Path;

use anyhow::Result;
use spirv_nest::Module;
use spirv_nest_passes::{InstrumentOptions, Setting};
use testkit::assemble::example;

use crate::report::{Report, milliseconds, row, table};
use crate::shapes::Shape;
use crate::work::Work;

pub(crate) fn run(_: &Path, report: &mut Report) -> Result<()> {
    table(
        "Passes on large shapes",
        &["Work", "Shape", "Time", "Against a tenth of the size"],
    );
    let rows: [(&str, Work, Shape); 2] = [
        (
            "`specialize`",
            specialize,
            Shape::new("Chain of 2,000 branches", branch_chain, 2000),
        ),
        (
            "`instrument --lanes`",
            instrument,
            Shape::new(
                "4,000 entry points that share their functions",
                shared_functions,
                4000,
            ),
        ),
    ];
    for (name, work, shape) in rows {
        let (seconds, growth) = shape.time(work);
        row(&[
            name,
            &shape.name,
            &milliseconds(seconds),
            &report.at_most(growth, 15.0),
        ]);
    }
    Ok(())
}

/// Succeeds only if no branch is left, since stopping early would be mistaken for speed.
fn specialize(words: &[u32]) -> bool {
    let module = Module::from_words(words).expect("a shape is a module");
    spirv_nest_passes::specialize(&module, &[(0, Setting::Bool(true))]).is_ok_and(|result| {
        let mut blocks = result.module.functions().flat_map(|it| it.blocks());
        blocks.all(|it| it.edges().len() < 2)
    })
}

fn instrument(words: &[u32]) -> bool {
    let module = Module::from_words(words).expect("a shape is a module");
    let mut options = InstrumentOptions::new(1, 0);
    options.lanes = true;
    spirv_nest_passes::instrument(&module, &options).is_ok()
}

/// `bool b = FLAG;` and then `n` times `if (b) { d = 1; } else { b = d > 1; }`, as glslang writes it.
/// Each condition is constant only once the branch before it has been folded.
fn branch_chain(n: usize) -> Vec<u32> {
    let mut text = String::from(
        "OpDecorate %flag SpecId 0
         %flag = OpSpecConstantFalse %bool
         %one = OpConstant %uint 1
         %shared = OpTypePointer Workgroup %uint
         %local = OpTypePointer Function %bool
         %d = OpVariable %shared Workgroup
         %entry = OpLabel
         %b = OpVariable %local Function
         OpStore %b %flag",
    );
    for i in 0..n {
        text += &format!(
            "
             %test{i} = OpLoad %bool %b
             OpSelectionMerge %merge{i} None
             OpBranchConditional %test{i} %yes{i} %no{i}
             %yes{i} = OpLabel
             OpStore %d %one
             OpBranch %merge{i}
             %no{i} = OpLabel
             %word{i} = OpLoad %uint %d
             %next{i} = OpUGreaterThan %bool %word{i} %one
             OpStore %b %next{i}
             OpBranch %merge{i}
             %merge{i} = OpLabel"
        );
    }
    example(&(text + "\nOpReturn"))
}

/// `n` entry points besides `main`, which all call the first of a chain of `n` functions.
fn shared_functions(n: usize) -> Vec<u32> {
    let function = |name: &str, callee: Option<usize>| {
        let call = callee.map(|it| format!("%{name}_call = OpFunctionCall %void %shared{it}"));
        format!(
            "%{name} = OpFunction %void None %action
             %{name}_block = OpLabel
             {}
             OpReturn
             OpFunctionEnd
            ",
            call.unwrap_or_default()
        )
    };
    let mut text = function("main", Some(0));
    for i in 0..n {
        text += &format!(
            "OpEntryPoint GLCompute %entry{i} \"entry{i}\"
             OpExecutionMode %entry{i} LocalSize 1 1 1
            "
        );
        text += &function(&format!("entry{i}"), Some(0));
        text += &function(&format!("shared{i}"), Some(i + 1).filter(|&next| next < n));
    }
    example(&text)
}
