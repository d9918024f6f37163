//! The JSON view. The nesting is written here as the walk goes, and the flat parts by [`record`].

mod interface;
mod record;

use std::io::{self, Write};

use serde::Serialize;
use spirv_nest::analysis::Folding;
use spirv_nest::{Block, Construct, ConstructKind, Escapes, Event, Region, RegionKind, RegionTree};

use self::interface::{DecorationRecord, EntryPointRecord};
use self::record::{BlockRecord, Guard, InstructionRecord, numbers};
use super::{Shown, View, new_line};

pub(super) fn write(view: &View<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut writer = Writer {
        view,
        out,
        depth: 0,
        is_first: true,
    };
    writer.module()?;
    writer.out.write_all(b"\n")
}

struct Writer<'w> {
    view: &'w View<'w>,
    out: &'w mut dyn Write,
    depth: usize,
    /// Whether nothing stands yet in the innermost object or array.
    is_first: bool,
}

impl Writer<'_> {
    fn module(&mut self) -> io::Result<()> {
        let (view, (major, minor)) = (self.view, self.view.module.version());
        self.open("{")?;
        self.field("format", &1)?;
        self.field("version", &[major, minor])?;
        self.preamble()?;
        self.key("functions")?;
        self.open("[")?;
        view.functions
            .iter()
            .try_for_each(|shown| self.function(shown))?;
        self.close("]")?;
        self.key("globals")?;
        self.array(InstructionRecord::globals(view.module))?;
        self.key("decorations")?;
        self.array(view.module.annotations().map(DecorationRecord::new))?;
        self.field("names", &record::names(view.module))?;
        self.close("}")
    }

    fn preamble(&mut self) -> io::Result<()> {
        let module = self.view.module;
        let capabilities: Vec<String> = module.capabilities().map(|it| it.to_string()).collect();
        self.field("capabilities", &capabilities)?;
        self.field("extensions", &module.extensions().collect::<Vec<_>>())?;
        self.key("entry_points")?;
        let defaults = Folding::specialized(module, |_| None);
        self.array(
            module
                .entry_points()
                .map(|it| EntryPointRecord::new(it, &defaults)),
        )
    }

    fn function(&mut self, shown: &Shown<'_>) -> io::Result<()> {
        let (view, function) = (self.view, shown.function);
        self.element()?;
        self.open("{")?;
        self.field("id", &function.id().0)?;
        self.field("name", &view.module.name(function.id()))?;
        self.field("params", &numbers(function.params().map(|it| it.id())))?;
        self.field("param_types", &numbers(function.params().map(|it| it.ty())))?;
        self.field("return_type", &function.return_type().map(|ty| ty.0))?;
        let detached: Vec<_> = match &shown.tree {
            Ok(tree) => {
                self.body(tree)?;
                tree.detached().collect()
            }
            Err(error) => {
                self.field("error", &error.to_string())?;
                self.field("body", &())?;
                function.blocks().collect()
            }
        };
        self.key("detached")?;
        self.array(
            detached
                .into_iter()
                .map(|block| BlockRecord::new(view, None, block)),
        )?;
        self.close("}")
    }

    fn body(&mut self, tree: &RegionTree<'_>) -> io::Result<()> {
        let escapes = tree.escapes().ok();
        tree.walk().try_for_each(|event| match event {
            Event::EnterConstruct(construct) => self.start_construct(construct, escapes.as_ref()),
            Event::LeaveConstruct(construct) => self.end_construct(construct),
            Event::EnterRegion(region) => self.start_region(region),
            Event::LeaveRegion(_) => self.close("]"),
            Event::Block(block) => self.block(tree, block),
            _ => Ok(()),
        })
    }

    fn start_construct(
        &mut self,
        construct: Construct<'_>,
        escapes: Option<&Escapes>,
    ) -> io::Result<()> {
        let (header, merge) = (construct.header(), construct.merge_info());
        self.element()?;
        self.open("{")?;
        self.field("kind", &construct.kind().name())?;
        self.field("merge", &construct.merge_block().label().0)?;
        let is_divergent = match construct.kind() {
            ConstructKind::Loop => self.view.divergence.of_loop(header),
            _ => self.view.divergence.of_branch(header),
        };
        self.field("divergent", &is_divergent)?;
        if let Some((target, control)) = merge.continue_target().zip(merge.loop_control()) {
            self.field("continue", &header.function().block(target).label().0)?;
            self.field("control", &control.bits())?;
            self.field(
                "max_iterations",
                &self.view.trip_counts.max_iterations(header),
            )?;
            self.field("control_parameters", &merge.control_parameters())?;
        } else {
            self.field(
                "control",
                &merge.selection_control().map(|control| control.bits()),
            )?;
            self.field(
                "guards",
                &construct.regions().map(Guard::new).collect::<Vec<_>>(),
            )?;
        }
        self.field(
            "escapes",
            &escapes.map(|it| numbers(it.escaping(construct).iter().copied())),
        )?;
        self.field(
            "crossing",
            &escapes.map(|it| numbers(it.crossing(construct).iter().copied())),
        )
    }

    fn end_construct(&mut self, construct: Construct<'_>) -> io::Result<()> {
        if construct.kind() != ConstructKind::Loop {
            self.close("]")?;
        }
        self.close("}")
    }

    fn start_region(&mut self, region: Region<'_>) -> io::Result<()> {
        match region.kind() {
            RegionKind::Arm => self.element()?,
            RegionKind::Continuing => self.key("continuing")?,
            _ => self.key("body")?,
        }
        self.open("[")
    }

    fn block(&mut self, tree: &RegionTree<'_>, block: Block<'_>) -> io::Result<()> {
        let record = BlockRecord::new(self.view, Some(tree), block);
        if block
            .merge_info()
            .is_some_and(|merge| merge.continue_target().is_none())
        {
            self.field("header", &record)?;
            self.key("arms")?;
            self.open("[")
        } else {
            self.element()?;
            crate::json::write(self.out, &record)
        }
    }

    fn array(&mut self, values: impl Iterator<Item = impl Serialize>) -> io::Result<()> {
        self.open("[")?;
        for value in values {
            self.element()?;
            crate::json::write(self.out, &value)?;
        }
        self.close("]")
    }

    fn field(&mut self, key: &str, value: &impl Serialize) -> io::Result<()> {
        self.key(key)?;
        crate::json::write(self.out, value)
    }

    fn key(&mut self, key: &str) -> io::Result<()> {
        self.element()?;
        write!(self.out, "\"{key}\": ")
    }

    fn element(&mut self) -> io::Result<()> {
        if !std::mem::take(&mut self.is_first) {
            self.out.write_all(b",")?;
        }
        new_line(self.out, self.depth)
    }

    fn open(&mut self, bracket: &str) -> io::Result<()> {
        self.depth += 1;
        self.is_first = true;
        self.out.write_all(bracket.as_bytes())
    }

    fn close(&mut self, bracket: &str) -> io::Result<()> {
        self.depth -= 1;
        if !std::mem::take(&mut self.is_first) {
            new_line(self.out, self.depth)?;
        }
        self.out.write_all(bracket.as_bytes())
    }
}
