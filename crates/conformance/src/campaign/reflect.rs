//! Compares reflection with `spirv-cross --reflect`. Known kinds of difference are counted, and any other
//! difference fails its module.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use conformance::spirv_cross::SpirvCross;
use serde_json::Value;
use spirv_nest::reflect::{
    Binding, DescriptorType, EntryPoint, Image, Length, Reflection, SampleType, TypeIndex,
    TypeKind, Varying,
};
use spirv_nest::{Dim, Id, ImageFormat, Module, StorageClass};

use super::{Options, Tally, programs};

/// The lists of resources in spirv-cross's JSON.
const LISTS: [&str; 8] = [
    "ubos",
    "ssbos",
    "textures",
    "separate_images",
    "separate_samplers",
    "images",
    "subpass_inputs",
    "acceleration_structures",
];

pub(crate) fn run(options: &Options) -> Result<()> {
    let peer = SpirvCross::find()?;
    programs::round("reflect", options, |subject, tally| {
        let module = &Module::from_words(&subject.words)?;
        let ours = &spirv_nest::reflect(module)?;
        let theirs = &match peer.reflect(&subject.words) {
            Ok(theirs) => theirs,
            Err(error) => {
                let error = error.to_string();
                let cause = error.rsplit(": ").next().unwrap_or_default();
                tally.count(format!("only spirv-cross refuses: {cause}"));
                return Ok(());
            }
        };
        let mut comparison = Comparison {
            module,
            ours,
            theirs,
            tally,
            structs: HashSet::new(),
        };
        comparison.all()?;
        tally.count("modules agree");
        Ok(())
    })?
    .require(&[("modules agree", 100)])
}

struct Comparison<'c> {
    module: &'c Module<'c>,
    ours: &'c Reflection,
    theirs: &'c Value,
    tally: &'c mut Tally,
    /// The pairs of structs that have already been compared, so that a cycle of types is walked only once.
    structs: HashSet<(TypeIndex, &'c str)>,
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn same(what: &str, ours: impl Into<Value>, theirs: &Value) -> Result<()> {
    let ours = ours.into();
    ensure!(
        ours == *theirs,
        "{what} is {ours}, but {theirs} for spirv-cross"
    );
    Ok(())
}

impl<'c> Comparison<'c> {
    fn all(&mut self) -> Result<()> {
        let (ours, theirs) = (self.ours, self.theirs);
        // spirv-cross describes only the first entry point.
        let entry = ours.entry_points.first().context("no entry point")?;
        self.bindings(entry)?;
        self.push_constants(entry)?;
        self.varyings(StorageClass::Input, &entry.inputs, &theirs["inputs"])
            .context("inputs")?;
        self.varyings(StorageClass::Output, &entry.outputs, &theirs["outputs"])
            .context("outputs")?;
        self.constants()?;
        self.workgroup_size(entry)
    }

    /// Whether spirv-cross leaves out `variable`. From SPIR-V 1.4 on, it omits the variables that the entry
    /// point does not list.
    fn is_hidden(&self, variable: Id) -> bool {
        let lists =
            |entry: spirv_nest::EntryPoint<'_>| entry.interface().iter().any(|it| it == variable);
        self.module.version() >= (1, 4) && !self.module.entry_points().next().is_some_and(lists)
    }

    fn bindings(&mut self, entry: &EntryPoint) -> Result<()> {
        let (hidden, shown): (Vec<_>, Vec<_>) =
            (entry.bindings.iter()).partition(|it| self.is_hidden(it.variable));
        for binding in hidden {
            ensure!(
                !binding.is_used,
                "{} is used, but not listed",
                binding.variable
            );
            self.tally
                .count("differs: spirv-cross omits an unused binding");
        }
        let mut left = shown.len();
        for list in LISTS {
            let ours: Vec<_> = shown.iter().filter(|it| self.list_of(it) == list).collect();
            let mut theirs: Vec<_> = items(&self.theirs[list]).iter().collect();
            theirs.sort_by_key(|it| (it["set"].as_u64().unwrap_or(0), it["binding"].as_u64()));
            same(
                &format!("the number of {list}"),
                ours.len(),
                &theirs.len().into(),
            )?;
            left -= ours.len();
            for (ours, theirs) in ours.into_iter().zip(theirs) {
                self.binding(ours, theirs)
                    .with_context(|| theirs.to_string())?;
                self.tally.count("bindings agree");
            }
        }
        ensure!(left == 0, "{left} bindings are in no list of spirv-cross");
        Ok(())
    }

    /// The list in which spirv-cross puts `binding`. It sorts resources by their GLSL type, which for a texel
    /// buffer is an image or a sampler.
    fn list_of(&self, binding: &Binding) -> &'static str {
        match binding.descriptor_type {
            DescriptorType::UniformBuffer => "ubos",
            DescriptorType::StorageBuffer => "ssbos",
            DescriptorType::CombinedImageSampler => "textures",
            DescriptorType::UniformTexelBuffer
                if matches!(self.ours[binding.ty].kind, TypeKind::SampledImage(_)) =>
            {
                "textures"
            }
            DescriptorType::SampledImage | DescriptorType::UniformTexelBuffer => "separate_images",
            DescriptorType::Sampler => "separate_samplers",
            DescriptorType::StorageImage | DescriptorType::StorageTexelBuffer => "images",
            DescriptorType::InputAttachment => "subpass_inputs",
            DescriptorType::AccelerationStructure => "acceleration_structures",
            _ => "",
        }
    }

    fn binding(&mut self, ours: &Binding, theirs: &'c Value) -> Result<()> {
        same(
            "the set",
            ours.set,
            &theirs["set"].as_u64().unwrap_or(0).into(),
        )?;
        same("the binding", ours.binding, &theirs["binding"])?;
        match self.end_of_last_member(ours.ty) {
            _ if ours.runtime_stride.is_some() => self.open_buffer(ours, theirs)?,
            end if end == ours.size => same("the size", end, &theirs["block_size"])?,
            end => {
                same("the end of the last member", end, &theirs["block_size"])?;
                let excess = ours
                    .size
                    .zip(end)
                    .and_then(|(size, end)| size.checked_sub(end));
                ensure!(
                    excess.is_some_and(|it| it < 16),
                    "the size is {:?}",
                    ours.size
                );
                self.tally
                    .count("differs: the last member lies in padding that spirv-cross leaves out");
            }
        }
        same(
            "the attachment",
            ours.input_attachment_index,
            &theirs["input_attachment_index"],
        )?;
        if let DescriptorType::StorageBuffer | DescriptorType::StorageImage = ours.descriptor_type {
            same(
                "readonly",
                (!ours.is_writable).then_some(true),
                &theirs["readonly"],
            )?;
            same(
                "writeonly",
                (!ours.is_readable).then_some(true),
                &theirs["writeonly"],
            )?;
        }
        if let Some(image) = ours
            .image
            .filter(|it| it.is_storage && it.dim != Dim::SubpassData)
        {
            let format = (image.format != ImageFormat::Unknown)
                .then(|| image.format.to_string().to_lowercase());
            let theirs = theirs["format"].as_str().map(|it| it.replace('_', ""));
            same("the format", format, &theirs.into())?;
        }
        self.ty(ours.variable_ty, theirs)
    }

    /// Compares the sizes of a buffer that ends in a runtime array. spirv-cross measures up to the start of
    /// that array, and spirv-nest to the end of the member before it.
    fn open_buffer(&mut self, ours: &Binding, theirs: &Value) -> Result<()> {
        same(
            "the runtime array's offset",
            ours.runtime_offset,
            &theirs["block_size"],
        )?;
        same(
            "the size without elements",
            ours.size_with(0),
            &theirs["block_size"],
        )?;
        let declared = &self.theirs["types"][theirs["type"].as_str().context("no type")?];
        let (array, fixed) = (items(&declared["members"]).split_last()).context("no members")?;
        same(
            "the runtime array's stride",
            ours.runtime_stride,
            &array["array_stride"],
        )?;
        let layouts = self.module.type_table();
        let mut end = 0;
        for (member, theirs) in layouts.members(self.ours[ours.ty].id).zip(fixed) {
            // The module's own table has no size for an array whose length can be specialized.
            let specialized = self.ours[ours.ty].members()[member.index as usize].size;
            let size = layouts.size_of_member(member).or(specialized);
            let (offset, size) = theirs["offset"]
                .as_u64()
                .zip(size)
                .context("a member has no end")?;
            end = end.max(offset + size);
        }
        ensure!(
            ours.size == Some(end),
            "the size is {:?}, but the fixed-size members end at {end}",
            ours.size
        );
        if theirs["block_size"] != end {
            self.tally
                .count("differs: spirv-cross counts the padding before a runtime array");
        }
        Ok(())
    }

    /// The size of a struct as spirv-cross measures it. spirv-nest's size also covers the padding at the end
    /// of an earlier member.
    fn end_of_last_member(&self, ty: TypeIndex) -> Option<u64> {
        let Some(last) = self.ours[ty].members().iter().max_by_key(|it| it.offset) else {
            return self.ours[ty].size;
        };
        Some(u64::from(last.offset?) + self.end_of_last_member(last.ty).or(last.size)?)
    }

    fn push_constants(&mut self, entry: &EntryPoint) -> Result<()> {
        let theirs = items(&self.theirs["push_constants"]);
        match (&entry.push_constants, theirs) {
            (None, []) => {}
            (Some(ours), []) if !ours.is_used && self.is_hidden(ours.variable) => {
                self.tally
                    .count("differs: spirv-cross omits unused push constants");
            }
            (Some(ours), [theirs]) => {
                self.ty(ours.ty, theirs).context("push constants")?;
                self.tally.count("blocks of push constants agree");
            }
            (ours, _) => bail!("the push constants are {ours:?}, but {theirs:?} for spirv-cross"),
        }
        Ok(())
    }

    /// Compares the inputs or the outputs. spirv-cross lists the variables in their order, leaves out
    /// built-ins, and lists a block as one item.
    fn varyings(&mut self, class: StorageClass, ours: &[Varying], theirs: &'c Value) -> Result<()> {
        let is_listed = |it: &&Varying| it.built_in.is_none() && it.member.unwrap_or(0) == 0;
        let mut firsts: Vec<_> = ours.iter().filter(is_listed).collect();
        firsts.sort_by_key(|it| self.module.definition(it.variable).map(|it| it.offset()));
        let unlisted = (self.module.variables())
            .filter(|it| it.class == class && ours.iter().all(|listed| listed.variable != it.id));
        if firsts.is_empty() && (1..=unlisted.count()).contains(&items(theirs).len()) {
            let outcome =
                "differs: spirv-cross has an input or output that the entry point does not list";
            self.tally.add(outcome, items(theirs).len());
            return Ok(());
        }
        same("their number", firsts.len(), &items(theirs).len().into())?;
        for (first, theirs) in firsts.into_iter().zip(items(theirs)) {
            if first.member.is_some() {
                let members =
                    items(&self.theirs["types"][theirs["type"].as_str().unwrap_or("")]["members"]);
                let block = ours.iter().filter(|it| it.variable == first.variable);
                same(
                    "the number of members",
                    block.clone().count(),
                    &members.len().into(),
                )?;
                for ours in block {
                    let theirs = &members[ours.member.unwrap_or(0) as usize];
                    self.ty(ours.ty, theirs)?;
                    if !theirs["location"].is_null() {
                        same("a member's location", ours.location, &theirs["location"])?;
                    }
                }
            } else {
                self.arrayed_ty(first.arrayed, first.ty, theirs)
                    .with_context(|| theirs.to_string())?;
            }
            match &theirs["location"] {
                Value::Null if first.location.is_some() => {
                    self.tally.count(
                        "differs: spirv-cross has no location for a block whose members have one",
                    );
                }
                location => same("the location", first.location, location)?,
            }
            self.tally.count("inputs and outputs agree");
        }
        Ok(())
    }

    fn constants(&mut self) -> Result<()> {
        let (ours, theirs) = (
            &self.ours.spec_constants,
            items(&self.theirs["specialization_constants"]),
        );
        let is_listed = |theirs: &Value| ours.iter().any(|it| theirs["variable_id"] == it.id.0);
        for copy in theirs.iter().filter(|it| !is_listed(it)) {
            let equals =
                |it: &Value| ["id", "type", "default_value"].map(|key| it[key] == copy[key]);
            ensure!(
                (theirs.iter()).any(|it| is_listed(it) && equals(it) == [true; 3]),
                "the constant {copy} is missing"
            );
            self.tally
                .count("differs: spirv-cross lists a copy of a constant");
        }
        for ours in ours {
            let theirs = self
                .their_constant(&ours.id.0.into())
                .context("a constant is missing")?;
            same("the SpecId", ours.spec_id, &theirs["id"])?;
            self.ty(ours.ty, theirs)?;
            let (default, expected) = (
                ours.default.context("no default")?,
                &theirs["default_value"],
            );
            match self.ours[ours.ty].kind {
                TypeKind::Bool => same("the default", default.truth(), expected)?,
                TypeKind::Int {
                    is_signed: true, ..
                } => same("the default", default.signed(), expected)?,
                TypeKind::Int { .. } => same("the default", default.bits(), expected)?,
                _ => same(
                    "the default",
                    default.float(),
                    &expected.as_f64().map(|it| f64::from(it as f32)).into(),
                )?,
            }
            self.tally.count("specialization constants agree");
        }
        Ok(())
    }

    fn their_constant(&self, id: &Value) -> Option<&'c Value> {
        items(&self.theirs["specialization_constants"])
            .iter()
            .find(|it| it["variable_id"] == *id)
    }

    fn workgroup_size(&mut self, entry: &EntryPoint) -> Result<()> {
        let is_ours = |it: &&Value| it["name"] == entry.name[..] && it["mode"] == "comp";
        let theirs = items(&self.theirs["entryPoints"]).iter().find(is_ours);
        let Some((ours, theirs)) = entry.workgroup_size.zip(theirs) else {
            return Ok(());
        };
        for (axis, ours) in ours.into_iter().enumerate() {
            let mut size = &theirs["workgroup_size"][axis];
            if theirs["workgroup_size_is_spec_constant_id"][axis] == true {
                let mut constants = items(&self.theirs["specialization_constants"]).iter();
                size = constants
                    .find(|it| it["id"] == *size)
                    .map_or(size, |it| &it["default_value"]);
            }
            same("the workgroup size", ours, size)?;
        }
        self.tally.count("workgroup sizes agree");
        Ok(())
    }

    fn ty(&mut self, ours: TypeIndex, theirs: &'c Value) -> Result<()> {
        self.arrayed_ty(None, ours, theirs)
    }

    /// Compares a type, inside an array of the length `outer`, with the keys `type` and `array` of `theirs`.
    fn arrayed_ty(
        &mut self,
        outer: Option<Length>,
        mut ours: TypeIndex,
        theirs: &'c Value,
    ) -> Result<()> {
        let mut lengths = Vec::from_iter(outer);
        while let TypeKind::Array {
            element, length, ..
        } = self.ours[ours].kind
        {
            lengths.push(length);
            ours = element;
        }
        same(
            "the number of dimensions",
            lengths.len(),
            &items(&theirs["array"]).len().into(),
        )?;
        // spirv-cross lists the innermost dimension first.
        for (index, length) in lengths.into_iter().rev().enumerate() {
            let mut expected = &theirs["array"][index];
            if theirs["array_size_is_literal"][index] == false {
                let Some(constant) = self.their_constant(expected) else {
                    ensure!(length.fixed().is_some(), "a length is not evaluated");
                    self.tally.count(
                        "differs: spirv-cross gives the id of a computed length, and no number",
                    );
                    continue;
                };
                expected = &constant["default_value"];
            }
            same(
                "a length",
                length.fixed().or((length == Length::Runtime).then_some(0)),
                expected,
            )?;
        }
        let name = theirs["type"].as_str().context("no type")?;
        let declared = &self.theirs["types"][name];
        match self.ours[ours].kind {
            TypeKind::Pointer {
                pointee: Some(pointee),
                ..
            } => {
                // The elements of an array of pointers are a type of their own.
                let pointer = if theirs["array"].is_null() {
                    theirs
                } else {
                    declared
                };
                same("physical_pointer", true, &pointer["physical_pointer"])?;
                let name = pointer["type"].as_str().context("no pointee")?;
                let declared = &self.theirs["types"][name];
                match self.ours[pointee].kind {
                    TypeKind::Struct { .. } => self.members(pointee, name),
                    TypeKind::Array { .. } | TypeKind::Pointer { .. } => self.ty(pointee, declared),
                    _ => same("the pointee", self.glsl_name(pointee), &declared["name"]),
                }
            }
            TypeKind::Struct { .. } => self.members(ours, name),
            _ if declared.is_null() => same("the type", self.glsl_name(ours), &theirs["type"]),
            _ => same("the type", self.glsl_name(ours), &declared["name"]),
        }
    }

    fn members(&mut self, ours: TypeIndex, name: &'c str) -> Result<()> {
        if !self.structs.insert((ours, name)) {
            return Ok(());
        }
        let (ours, theirs) = (
            self.ours[ours].members(),
            items(&self.theirs["types"][name]["members"]),
        );
        same("the number of members", ours.len(), &theirs.len().into())?;
        for (ours, theirs) in ours.iter().zip(theirs) {
            let stride = match self.ours[ours.ty].kind {
                TypeKind::Array { stride, .. } | TypeKind::Pointer { stride, .. } => stride,
                _ => None,
            };
            same("an offset", ours.offset, &theirs["offset"])
                .and(same("an array stride", stride, &theirs["array_stride"]))
                .and(same(
                    "a matrix stride",
                    ours.matrix_stride,
                    &theirs["matrix_stride"],
                ))
                .and(same(
                    "row_major",
                    ours.is_row_major.then_some(true),
                    &theirs["row_major"],
                ))
                .and(self.ty(ours.ty, theirs))
                .with_context(|| format!("in {name}: {theirs}"))?;
            self.tally.count("members agree");
        }
        Ok(())
    }

    fn glsl_name(&self, ty: TypeIndex) -> String {
        let prefix = |element| match &self.glsl_name(element)[..] {
            "float" => String::new(),
            name @ ("int" | "uint" | "bool" | "double") => name[..1].into(),
            name => format!(
                "{}{}",
                &name[..1],
                name.trim_matches(|it: char| !it.is_ascii_digit())
            ),
        };
        match self.ours[ty].kind {
            TypeKind::Bool => "bool".into(),
            TypeKind::Int { width, is_signed } => {
                let name = if is_signed { "int" } else { "uint" };
                if width == 32 {
                    name.into()
                } else {
                    format!("{name}{width}_t")
                }
            }
            TypeKind::Float { width: 32, .. } => "float".into(),
            TypeKind::Float { width: 64, .. } => "double".into(),
            TypeKind::Float { width, .. } => format!("float{width}_t"),
            TypeKind::Vector { element, count } => format!("{}vec{count}", prefix(element)),
            TypeKind::Matrix { column, count } => {
                let name = self
                    .glsl_name(column)
                    .replace("vec", &format!("mat{count}x"));
                name.trim_end_matches(&format!("x{count}")).into()
            }
            TypeKind::Sampler => "sampler".into(),
            TypeKind::AccelerationStructure => "accelerationStructureNV".into(),
            TypeKind::Image(image) if image.is_storage => glsl_image("image", image),
            TypeKind::Image(image) if image.dim == Dim::Buffer => glsl_image("sampler", image),
            TypeKind::Image(image) => glsl_image("texture", image),
            TypeKind::SampledImage(image) if image.is_depth => {
                glsl_image("sampler", image) + "Shadow"
            }
            TypeKind::SampledImage(image) => glsl_image("sampler", image),
            _ => self.ours.type_name(ty),
        }
    }
}

fn glsl_image(stem: &str, image: Image) -> String {
    let prefix = match image.sample_type {
        SampleType::Float => "",
        SampleType::Sint => "i",
        SampleType::Uint => "u",
    };
    let samples = if image.is_multisampled { "MS" } else { "" };
    let layers = if image.is_arrayed { "Array" } else { "" };
    match image.dim {
        Dim::SubpassData => format!("{prefix}subpassInput{samples}"),
        Dim::Rect => format!("{prefix}{stem}2DRect"),
        dim => format!("{prefix}{stem}{dim}{samples}{layers}"),
    }
}
