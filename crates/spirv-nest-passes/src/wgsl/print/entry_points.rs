//! Entry points. In SPIR-V their inputs and outputs are global variables, and in WGSL parameters and a result.
//!
//! An input that only the entry point reads is its parameter, and an output that only it writes is a local
//! variable. Any other is a private variable, which the entry point copies from or to.

use smallvec::SmallVec;
use spirv_nest::{
    BuiltIn, Decoration, EntryPoint, ExecutionModel, Id, StorageClass, Type, Variable,
};

use super::names::member_names;
use super::text::{Expr, Kind, join, put};
use super::values::Usage;
use super::varyings::{Piece, Pieces};
use super::{Printer, Result};
use crate::lower::ill_typed;
use crate::wgsl::subset::lacks;
use crate::wgsl::{Varying, WgslEntryPoint};
use crate::{HostChange, PassError};

/// A parameter, or a member of the result.
struct Item {
    attributes: Expr,
    name: Expr,
    ty: Expr,
    /// For an output, what is returned.
    value: Expr,
}

/// The inputs or the outputs of an entry point.
#[derive(Default)]
pub(super) struct Side {
    items: SmallVec<[Item; 8]>,
    pub(super) built_ins: Vec<BuiltIn>,
    clip_distances: u32,
    varyings: Vec<Varying>,
}

impl<'m> Printer<'m, '_> {
    pub(super) fn name_entry_point(&mut self, entry_point: EntryPoint<'m>) -> Expr {
        let name = self.global(Some(entry_point.name()), || "main".into());
        if self.text[name] != entry_point.name() {
            let (from, to) = (entry_point.name().into(), self.text[name].into());
            self.session
                .report(HostChange::RenamedEntryPoint { from, to });
        }
        name
    }

    /// `needs` has the global variables and the functions that it needs, ascending.
    pub(super) fn entry_point(
        &mut self,
        entry_point: EntryPoint<'m>,
        name: Expr,
        needs: &[Id],
    ) -> Result<()> {
        let (function, model) = (entry_point.function(), entry_point.model());
        let index = *self.routine_of.get(&function).ok_or_else(|| {
            PassError::Unfit(format!(
                "the module is invalid: the entry point {function} is no function with a body"
            ))
        })?;
        self.begin_function();
        let mut variables = SmallVec::<[Variable; 16]>::new();
        for &id in needs {
            if let Some(variable) = self.module.variable(id) {
                variables.push(variable);
            }
        }
        // The next stage may read an output that this one never writes.
        let listed = entry_point
            .interface()
            .iter()
            .filter(|it| needs.binary_search(it).is_err());
        let mut idle: Vec<Variable> = listed.filter_map(|it| self.module.variable(it)).collect();
        idle.retain(|&it| it.class == StorageClass::Output);
        idle.sort_by_key(|it| it.id);
        idle.dedup();

        let (mut inputs, mut outputs) = (Side::default(), Side::default());
        self.inputs(&variables, model, &mut inputs)?;
        self.outputs(&variables, &idle, model, &mut outputs)?;
        self.subject = Some(function);
        let effects = self.routines[index].effects;
        let (attributes, workgroup) =
            self.stage_attributes(entry_point, &variables, effects, [&inputs, &outputs])?;
        let params = SmallVec::<[Expr; 8]>::from_iter(
            inputs
                .items
                .iter()
                .map(|it| join!(self.text; it.attributes, " ", it.name, ": ", it.ty)),
        );
        let (result, value) = self.result_of(name, &outputs.items).unzip();
        let signature = self.signature(name, &params, result);
        let head = join!(self.text; attributes, "\n", signature);
        self.body(index, head, value, value)?;

        let is_needed = |it: &&crate::Binding| needs.binary_search(&it.variable).is_ok();
        self.printed.entry_points.push(WgslEntryPoint {
            name: self.text[name].into(),
            model,
            bindings: self
                .printed
                .bindings
                .iter()
                .filter(is_needed)
                .map(|it| (it.set, it.binding))
                .collect(),
            inputs: inputs.varyings,
            outputs: outputs.varyings,
            clip_distances: outputs.clip_distances,
            built_in_inputs: inputs.built_ins,
            built_in_outputs: outputs.built_ins,
        });
        self.printed.workgroups.push(workgroup);
        self.printed.effects |= effects;
        Ok(())
    }

    /// The memory of an input or an output. Unless it is a private variable, this names it in the function.
    fn place_of(&mut self, variable: Variable, is_global: bool) -> Expr {
        if !is_global {
            let wish = self
                .name_of(variable.id)
                .or_else(|| self.default_name(variable).map(Into::into));
            self.values[variable.id].expr = self.local(wish);
        }
        self.values[variable.id].expr
    }

    fn is_global(&self, variable: Id) -> bool {
        self.values[variable].usage.contains(Usage::IN_CALLEE)
            && (!self.values[variable].expr.is_empty()
                || self.values[variable].usage.contains(Usage::SPLIT))
    }

    fn attributes_of(&mut self, varying: Varying) -> Expr {
        let mut attributes = join!(self.text; "@location(", varying.location, ")");
        if let Some(source) = varying.blend_source {
            attributes = join!(self.text; attributes, " @blend_src(", source, ")");
        }
        match varying.interpolation {
            "" => attributes,
            interpolation => join!(self.text; attributes, " @interpolate(", interpolation, ")"),
        }
    }

    /// Each built-in in a variable: its kind, its type, and its member, unless it is the variable itself.
    fn built_ins_in(&mut self, variable: Variable) -> Result<Vec<(BuiltIn, Id, Option<u32>)>> {
        let ty = variable.pointee.ok_or_else(|| ill_typed(variable.id))?;
        if !self.values[variable.id].usage.contains(Usage::SPLIT) {
            return Ok(Vec::from_iter(
                self.kind_of(variable, None).map(|kind| (kind, ty, None)),
            ));
        }
        if !self.is_global(variable.id) {
            self.declare_members(variable, false)?;
        }
        let member = |member: u32| {
            let held = self.module.ty(ty).and_then(|it| it.part(member as usize));
            let found = self.kind_of(variable, Some(member)).zip(held);
            found
                .map(|(kind, held)| (kind, held, Some(member)))
                .ok_or_else(|| ill_typed(variable.id))
        };
        self.used_members(variable.id)
            .into_iter()
            .map(member)
            .collect()
    }

    fn inputs(
        &mut self,
        variables: &[Variable],
        model: ExecutionModel,
        side: &mut Side,
    ) -> Result<()> {
        let (mut pieces, mut built_ins) = (Pieces::new(), Vec::new());
        for &variable in variables
            .iter()
            .filter(|it| it.class == StorageClass::Input)
        {
            self.subject = Some(variable.id);
            let found = self.built_ins_in(variable)?;
            if !self.values[variable.id].usage.contains(Usage::SPLIT) {
                let place = self.place_of(variable, self.is_global(variable.id));
                if found.is_empty() {
                    self.add_pieces(
                        variable,
                        place,
                        model == ExecutionModel::Fragment,
                        &mut pieces,
                    )?;
                }
            }
            built_ins.extend(found.into_iter().map(|it| (variable, it)));
        }
        let mut declared = Vec::new();
        let locations = self.by_location(&mut pieces, model == ExecutionModel::Fragment);
        side.varyings.reserve(locations.len());
        for (varying, range) in locations.iter().cloned() {
            let (attributes, mut ty) = (
                self.attributes_of(varying),
                self.shaped(varying.scalar, varying.components),
            );
            if varying.interpolation == "per_vertex" {
                ty = join!(self.text; "array<", ty, ", 3>");
            }
            let name = match pieces[range.clone()] {
                [only]
                    if only.is_whole
                        && only.varying.components == varying.components
                        && !self.is_global(only.variable) =>
                {
                    self.values[only.variable].expr = only.place.with_kind(Kind::Stable);
                    only.place
                }
                _ => {
                    let name = self.local(Some(format!("in_{}", varying.location).into()));
                    for piece in &pieces[range] {
                        self.declare_input(piece.variable, &mut declared)?;
                        let part = self.swizzle(
                            name,
                            varying.components,
                            piece.component,
                            piece.varying.components,
                        )?;
                        let value = self.with_scalar(
                            part,
                            varying,
                            piece.varying.scalar,
                            piece.varying.components,
                        );
                        self.lines.assign(piece.place, value, false);
                    }
                    name
                }
            };
            side.items.push(Item {
                attributes,
                name,
                ty,
                value: name,
            });
            side.varyings.push(varying);
        }
        for (variable, (kind, held, member)) in built_ins {
            self.subject = Some(variable.id);
            self.built_in_input(variable, (kind, held, member), model, side)?;
        }
        Ok(())
    }

    /// Declares the local variable of an input that is copied, unless that has been done.
    fn declare_input(&mut self, variable: Id, declared: &mut Vec<Id>) -> Result<()> {
        if !self.is_global(variable) && !declared.contains(&variable) {
            declared.push(variable);
            let ty = self.local_type(variable)?;
            self.lines
                .declare("var", self.values[variable].expr, Some(ty), None);
        }
        Ok(())
    }

    /// `count` components of `from`, as the type `scalar`.
    fn with_scalar(&mut self, value: Expr, from: Varying, scalar: &str, count: u32) -> Expr {
        let ty = self.shaped(scalar, count);
        if from.scalar == scalar {
            value
        } else {
            self.text.call(ty, &[value])
        }
    }

    /// The memory of a built-in, which is `variable` itself or one of its members.
    fn place_of_built_in(&self, variable: Id, member: Option<u32>) -> Expr {
        member.map_or(self.values[variable].expr, |it| {
            self.built_in_members[&(variable, it)]
        })
    }

    fn built_in_input(
        &mut self,
        variable: Variable,
        (kind, held, member): (BuiltIn, Id, Option<u32>),
        model: ExecutionModel,
        side: &mut Side,
    ) -> Result<()> {
        let Some((built_in, ty)) = self.built_in(kind, model, true) else {
            return Ok(());
        };
        let place = self.place_of_built_in(variable.id, member);
        let (own, is_local) = (
            self.spell(held)?,
            member.is_none() && !self.is_global(variable.id),
        );
        let attributes = join!(self.text; "@builtin(", built_in, ")");
        let earlier = side
            .items
            .iter()
            .find(|it| self.text[it.attributes] == self.text[attributes])
            .map(|it| it.name);
        let is_direct = is_local && earlier.is_none() && &self.text[own.name] == ty;
        let name = earlier.unwrap_or_else(|| {
            if is_direct {
                place
            } else {
                self.local(Some(built_in.into()))
            }
        });
        if earlier.is_none() {
            if ty == "vec3f"
                && side
                    .built_ins
                    .iter()
                    .any(|&it| any_of!(it, BuiltIn: BaryCoordKHR BaryCoordNoPerspKHR))
            {
                self.refuse("both kinds of barycentric coordinates at once, which naga refuses");
            }
            side.items.push(Item {
                attributes,
                name,
                ty: join!(self.text; ty),
                value: name,
            });
            side.built_ins.push(kind);
        }
        let value = match self.module.ty(held) {
            _ if &self.text[own.name] == ty => name,
            // Only the first word of a sample mask can have samples.
            Some(Type::Array { length, .. }) => {
                let zeroes = ", 0".repeat(
                    self.module
                        .scalar(length)
                        .map_or(1, |it| it.bits().clamp(1, 64)) as usize
                        - 1,
                );
                join!(self.text; own.name, "(", own.scalar, "(", name, ")", &*zeroes, ")")
            }
            _ => self.text.call(own.name, &[name]),
        };
        match is_local {
            true if is_direct => {}
            true => self.lines.declare("let", place, None, Some(value)),
            false => self.lines.assign(place, value, false),
        }
        if is_local {
            self.values[variable.id].expr = place.with_kind(Kind::Stable);
        }
        Ok(())
    }

    fn outputs(
        &mut self,
        variables: &[Variable],
        idle: &[Variable],
        model: ExecutionModel,
        side: &mut Side,
    ) -> Result<()> {
        let (mut pieces, is_vertex) = (Pieces::new(), model == ExecutionModel::Vertex);
        let used = variables
            .iter()
            .filter(|it| it.class == StorageClass::Output)
            .map(|&it| (it, true));
        for (variable, is_used) in used.chain(idle.iter().map(|&it| (it, false))) {
            self.subject = Some(variable.id);
            let is_split = self.values[variable.id].usage.contains(Usage::SPLIT);
            let is_built_in = is_split || self.kind_of(variable, None).is_some();
            if is_built_in && !is_used && (is_split || variable.initializer.is_none()) {
                continue;
            }
            if !is_split && !self.is_global(variable.id) {
                let (name, ty) = (
                    self.place_of(variable, false),
                    self.local_type(variable.id)?,
                );
                let value = variable.initializer.map(|it| self.value(it)).transpose()?;
                self.lines.declare("var", name, Some(ty), value);
            }
            if !is_built_in {
                self.add_pieces(
                    variable,
                    self.values[variable.id].expr,
                    is_vertex,
                    &mut pieces,
                )?;
                continue;
            }
            for found in self.built_ins_in(variable)? {
                self.built_in_output(variable, found, model, side)?;
            }
        }
        if is_vertex && !side.built_ins.contains(&BuiltIn::Position) {
            let [attributes, name, ty, value] =
                ["@builtin(position)", "position", "vec4f", "vec4f()"]
                    .map(|it| join!(self.text; it));
            side.items.push(Item {
                attributes,
                name,
                ty,
                value,
            });
            side.built_ins.push(BuiltIn::Position);
        }
        let mut locations = self.by_location(&mut pieces, is_vertex);
        // The fragment stage may read a location that this stage lacks.
        for &agreed in self.agreement.varyings.values().filter(|_| is_vertex) {
            if let Err(index) = locations.binary_search_by_key(&agreed.location, |it| it.0.location)
            {
                locations.insert(index, (agreed, 0..0));
            }
        }
        side.varyings.reserve(locations.len());
        for (mut varying, range) in locations.iter().cloned() {
            // An output needs as many components as its attachment, and hardly any format has three.
            if !is_vertex && varying.components == 3 {
                varying.components = 4;
            }
            let (attributes, ty) = (
                self.attributes_of(varying),
                self.shaped(varying.scalar, varying.components),
            );
            let (name, value) = match pieces[range.clone()] {
                [only] if only.is_whole && only.varying.components == varying.components => {
                    (only.place, only.place)
                }
                _ => (
                    join!(self.text; "out_", varying.location),
                    self.packed(varying, ty, &pieces[range]),
                ),
            };
            side.items.push(Item {
                attributes,
                name,
                ty,
                value,
            });
            side.varyings.push(varying);
        }
        Ok(())
    }

    /// The value of a location that has these pieces. Any other component is that of `(0, 0, 0, 1)`.
    fn packed(&mut self, varying: Varying, ty: Expr, pieces: &[Piece]) -> Expr {
        let (zero, mut parts, mut end) = (join!(self.text; "0"), Vec::new(), 0);
        for piece in pieces {
            if piece.component < end {
                return self.refuse("outputs that overlap");
            }
            parts.extend((end..piece.component).map(|_| zero));
            parts.push(self.with_scalar(
                piece.place,
                piece.varying,
                varying.scalar,
                piece.varying.components,
            ));
            end = piece.component + piece.varying.components;
        }
        let one = join!(self.text; "1");
        parts.extend((end..varying.components).map(|it| if it == 3 { one } else { zero }));
        match (&parts[..], pieces) {
            (&[only], [_]) => only,
            _ => self.text.call(ty, &parts),
        }
    }

    fn built_in_output(
        &mut self,
        variable: Variable,
        (kind, held, member): (BuiltIn, Id, Option<u32>),
        model: ExecutionModel,
        side: &mut Side,
    ) -> Result<()> {
        let Some((built_in, ty)) = self.built_in(kind, model, false) else {
            return Ok(());
        };
        let name = self.place_of_built_in(variable.id, member);
        let mut decorations = self.module.decorations(variable.id);
        let is_invariant = decorations.any(|it| it.kind() == Decoration::Invariant)
            || member.zip(variable.pointee).is_some_and(|(it, ty)| {
                self.module
                    .member_decoration(ty, it, Decoration::Invariant)
                    .is_some()
            });
        let invariant = if is_invariant && kind == BuiltIn::Position {
            " @invariant"
        } else {
            ""
        };
        let own = self.spell(held)?;
        if kind == BuiltIn::ClipDistance {
            side.clip_distances = (own.size / 4) as u32;
        }
        if kind == BuiltIn::ClipDistance && side.clip_distances > 8 {
            self.refuse(lacks("more than 8 clip distances"));
        }
        side.items.push(Item {
            attributes: join!(self.text; "@builtin(", built_in, ")", invariant),
            name,
            ty: if ty.is_empty() {
                own.name
            } else {
                join!(self.text; ty)
            },
            value: if kind == BuiltIn::SampleMask {
                join!(self.text; "u32(", name, "[0])")
            } else {
                name
            },
        });
        side.built_ins.push(kind);
        Ok(())
    }

    /// The result type of the entry point called `name`, and the value that it returns.
    fn result_of(&mut self, name: Expr, items: &[Item]) -> Option<(Expr, Expr)> {
        if let [only] = items {
            return Some((join!(self.text; only.attributes, " ", only.ty), only.value));
        }
        items.first()?;
        let mut wish = [self.text[name].trim_start_matches('_'), "Output"].concat();
        wish[..1].make_ascii_uppercase();
        let ty = self.global(Some(wish.into()), || "Output".into());
        let (text, output) = (&self.text, &mut self.printed.structs);
        put!(output; "struct ", &text[ty], " {\n");
        for (item, member) in items.iter().zip(member_names(
            items.iter().map(|it| Some(text[it.name].into())),
        )) {
            put!(output; "    ",
                &text[item.attributes],
                " ",
                &member,
                ": ",
                &text[item.ty],
                ",\n");
        }
        output.push_str("}\n\n");
        Some((
            ty,
            self.text.call(
                ty,
                &SmallVec::<[Expr; 8]>::from_iter(items.iter().map(|it| it.value)),
            ),
        ))
    }
}
