//! The scene of a translated shader. It has the resources of the original's scene, in a layout that is built
//! from the translator's report alone.

use anyhow::{Context, Result, bail, ensure};
use spirv_nest::Module;
use spirv_nest_passes::{Binding, Count, HostChange, Legalized, Wgsl};

use super::layout::{Entry, SamplerType, TexelType};
use super::partners::{wgsl_feeder, wgsl_recorder};
use super::{Code, Element, Inputs, Scene, Slot, Stage};
use crate::compilers::Compilers;

impl Scene {
    /// Returns two scenes: that of a shader as a Vulkan host binds it, and that of `translated` as a wgpu
    /// host binds it. Both record vertices with a geometry shader, so only the Vulkan runner can run them.
    pub fn before_and_after(
        original: &Module<'_>,
        report: &Legalized,
        translated: Vec<u32>,
        compilers: &Compilers,
    ) -> Result<[Self; 2]> {
        let before = Self::recorded_by(Stage::Geometry, original, &Inputs::default(), compilers)?;
        let after = before.legalized(report, translated)?;
        Ok([before, after])
    }

    /// Adapts this scene to naga's translation of a legalized shader.
    pub fn legalized(&self, report: &Legalized, translated: Vec<u32>) -> Result<Self> {
        let mut scene = self.without_bindings();
        scene.shaders[0].code = Code::Spirv(translated);
        for binding in &report.bindings {
            // The report also lists the resources that the entry point does not use.
            scene.slots.extend(self.rebind(binding, &report.changes)?);
        }
        scene.move_push_constants(&report.changes);
        Ok(scene)
    }

    /// Adapts this scene to an entry point of the WGSL.
    pub fn in_wgsl(&self, wgsl: &Wgsl, entry_point: usize) -> Result<Self> {
        let entry_point = (wgsl.entry_points.get(entry_point)).context("an entry point is gone")?;
        let mut scene = self.without_bindings();
        scene.shaders.truncate(1);
        scene.shaders[0].code = Code::Wgsl(wgsl.source.clone());
        scene.shaders[0].entry_point = entry_point.name.clone();
        match self.stage() {
            Stage::Vertex => scene.shaders.push(wgsl_recorder(&entry_point.outputs)),
            Stage::Fragment => scene.shaders.push(wgsl_feeder(&entry_point.inputs)),
            _ => {}
        }
        let is_used = |it: &&Binding| entry_point.bindings.contains(&(it.set, it.binding));
        for binding in wgsl.bindings.iter().filter(is_used) {
            let Some(slot) = self.rebind(binding, &wgsl.changes)? else {
                bail!("the original has nothing for {binding:?}");
            };
            scene.slots.push(slot);
        }
        let start = scene.push_constants.start;
        let words = self
            .push_constants
            .len()
            .min(wgsl.immediate_size as usize / 4);
        scene.push_constants = start..start + words;
        (scene.constants).retain(|it| wgsl.overrides.iter().any(|kept| kept.spec_id == it.spec_id));
        scene.features = wgsl.features.iter().map(|&it| it.into()).collect();
        Ok(scene)
    }

    /// The `SpecId` and the value of each constant that the host sets, as WebGPU takes them.
    pub fn overrides(&self) -> impl Iterator<Item = (u32, f64)> {
        self.constants.iter().map(|it| (it.spec_id, it.value))
    }

    /// A copy of this scene without the bindings of the shader under test. Those of its partner shader stay.
    fn without_bindings(&self) -> Self {
        let mut scene = self.clone();
        scene.slots.retain(|it| it.stage != self.stage());
        scene
    }

    fn move_push_constants(&mut self, changes: &[HostChange]) {
        if (changes.iter()).any(|it| matches!(it, HostChange::MovedPushConstants { .. })) {
            self.push_constants = 0..0;
        }
    }

    /// The slot for a binding of a report, if this scene has contents for it.
    fn rebind(&self, binding: &Binding, changes: &[HostChange]) -> Result<Option<Slot>> {
        let is_unfilterable = self.slots.iter().any(|it| it.entry.is_unfilterable());
        let sampler = [SamplerType::Filtering, SamplerType::NonFiltering];
        let mut entry = Entry::reported(binding, sampler[usize::from(is_unfilterable)])?;
        let moved = HostChange::MovedPushConstants {
            set: binding.set,
            binding: binding.binding,
        };
        let mut elements = if changes.contains(&moved) {
            vec![Element::Buffer(self.push_constants.clone())]
        } else {
            let place = (binding.set, binding.original_binding);
            let mut slots = self.slots.iter();
            match slots.find(|it| (it.set, it.binding) == place && it.entry.is_like(&entry)) {
                Some(slot) => {
                    // The second binding of a depth texture takes the same format, which cannot be filtered.
                    if let Entry::Texture {
                        sample_type: kind @ TexelType::Float,
                        ..
                    } = &mut entry
                        && slot.entry.is_unfilterable()
                    {
                        *kind = TexelType::UnfilterableFloat;
                    }
                    slot.elements.clone()
                }
                None => return Ok(None),
            }
        };
        let first = binding.element.unwrap_or(0) as usize;
        ensure!(
            first < elements.len(),
            "the original has no element {first}"
        );
        elements.drain(..first);
        match binding.count {
            Count::One => elements.truncate(1),
            Count::Array(length) => elements.truncate(length as usize),
            Count::Unbounded => {}
        }
        Ok(Some(Slot {
            set: binding.set,
            binding: binding.binding,
            stage: self.stage(),
            entry,
            is_array: binding.count != Count::One,
            is_attachment: false,
            elements,
        }))
    }
}
