//! Constants, image types and reflection, through the C interface.

use super::*;

#[test]
fn constants_have_values_and_images_have_shapes() {
    let handle = example(RESOURCES);
    let id = |name| {
        (1..100)
            .find(|&id| handle.module.name(spirv_nest::Id(id)) == Some(name))
            .unwrap()
    };
    let constant = |name| call(|out| spirv_nest_module_constant(Some(&handle), id(name), out));
    for (name, value, is_specializable) in
        [("minus", -2, false), ("N", 3, true), ("twice", 6, true)]
    {
        let constant = record(constant(name));
        assert_eq!(
            (behind(constant.scalar).as_signed, constant.is_specializable),
            (value, is_specializable)
        );
    }
    assert_eq!(constant("maps").0, SpirvNestStatus::InvalidArgument);
    let image = record(call(|out| {
        spirv_nest_module_type(Some(&handle), id("image"), out)
    }));
    assert_eq!(
        (image.dim, image.sampled, image.is_arrayed, image.format),
        (3, 2, true, 24)
    );
}

#[test]
fn a_reflection_outlives_its_module_and_merges_into_a_layout() {
    let reflect = |name: &CStr| {
        let setting = SpirvNestNamedSetting {
            name: name.as_ptr(),
            spec_id: 0,
            bits: 4,
        };
        // SAFETY: there is one setting, and its name is a string.
        call(|out| unsafe { spirv_nest_reflect(Some(&example(RESOURCES)), &setting, 1, out) })
    };
    assert_eq!(reflect(c"M").0, SpirvNestStatus::InvalidArgument);
    let reflection = reflect(c"N").1.unwrap();
    let stage = record(call(|out| {
        spirv_nest_reflection_stages(Some(&reflection), out)
    }));
    let maps = behind(stage.descriptors);
    assert_eq!(
        (maps.descriptor_type, maps.count, maps.is_used),
        (3, 8, false)
    );
    let push = behind(stage.push_constants);
    assert_eq!((push.used_offset, push.used_size), (8, 8));
    assert_eq!(behind(behind(behind(push.ty).members).ty).element, push.ty);
    let constant = record(call(|out| {
        spirv_nest_reflection_constants(Some(&reflection), out)
    }));
    assert_eq!(
        [constant.default_value, constant.value].map(|it| behind(it).bits),
        [3, 4]
    );
    let kinds = list(constant.dependents, |it| it.next).map(|it| it.kind);
    assert!(kinds.eq([
        SpirvNestDependentKind::ArrayLength,
        SpirvNestDependentKind::DescriptorCount
    ]));

    let merge = |name: &CStr| {
        let choice = SpirvNestStageChoice {
            reflection: &*reflection,
            name: name.as_ptr(),
        };
        // SAFETY: there is one choice, and its pointers are valid.
        call(|out| unsafe { spirv_nest_merge_stages(&choice, 1, true, out) })
    };
    assert_eq!(merge(c"other").0, SpirvNestStatus::InvalidArgument);
    let layout = merge(c"main").1.unwrap();
    let binding = record(call(|out| spirv_nest_layout_bindings(Some(&layout), out)));
    assert_eq!(
        (binding.set, binding.binding, binding.count, binding.stages),
        (1, 2, 8, 0x20)
    );
    let range = record(call(|out| {
        spirv_nest_layout_push_ranges(Some(&layout), out)
    }));
    assert_eq!((range.offset, range.size), (8, 8));
}

#[test]
fn a_runtime_array_is_reported_apart_from_the_size() {
    let module = example(
        "OpDecorate %list Binding 0
        OpDecorate %items ArrayStride 8
        OpMemberDecorate %List 0 Offset 0
        OpMemberDecorate %List 1 Offset 16
        %items = OpTypeRuntimeArray %uint
        %List = OpTypeStruct %uint %items
        %pointer = OpTypePointer StorageBuffer %List
        %list = OpVariable %pointer StorageBuffer
        %entry = OpLabel
        OpReturn",
    );
    // SAFETY: there are no settings.
    let reflected =
        call(|out| unsafe { spirv_nest_reflect(Some(&module), std::ptr::null(), 0, out) });
    let reflection = reflected.1.unwrap();
    let stage = record(call(|out| {
        spirv_nest_reflection_stages(Some(&reflection), out)
    }));
    let list = behind(stage.descriptors);
    assert_eq!(
        (list.size, list.runtime_offset, list.runtime_stride),
        (4, 16, 8)
    );
}

#[test]
fn a_damaged_module_is_reflected_or_refused() {
    let original = testkit::assemble::example(RESOURCES);
    let mut statuses = Vec::new();
    for index in 0..original.len() {
        for word in [0, 1, original[index].wrapping_add(1), 1 << 31, u32::MAX] {
            let mut words = original.clone();
            words[index] = word;
            if let Some(module) = read(&testkit::to_bytes(&words)).1 {
                // SAFETY: there are no settings.
                let (status, _) = call(|out| unsafe {
                    spirv_nest_reflect(Some(&module), std::ptr::null(), 0, out)
                });
                statuses.push(status);
            }
        }
    }
    statuses.sort_by_key(|&it| it as u32);
    statuses.dedup();
    assert_eq!(
        statuses,
        [SpirvNestStatus::Ok, SpirvNestStatus::CannotReflect]
    );
}

#[test]
fn the_bits_of_access_are_those_of_the_library() {
    let bits = spirv_nest::reflect::Access::all()
        .iter()
        .map(|it| it.bits());
    assert!(bits.eq([
        SPIRV_NEST_ACCESS_READ,
        SPIRV_NEST_ACCESS_WRITE,
        SPIRV_NEST_ACCESS_ATOMIC,
        SPIRV_NEST_ACCESS_SAMPLE,
        SPIRV_NEST_ACCESS_COMPARE,
    ]));
}
