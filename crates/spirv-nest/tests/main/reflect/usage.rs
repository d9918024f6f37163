use spirv_nest::reflect::{Access, EntryPoint};

use super::{binding, entry_point, reflect};

const RESOURCES: &str = "
    bind a StorageBuffer %Data 0
    bind b StorageBuffer %Data 1
    bind texels UniformConstant %storage_image 2
    bind t UniformConstant %image 3
    bind u UniformConstant %image 4
    bind s UniformConstant %sampler 5
    bind z UniformConstant %sampler 6
    bind both UniformConstant %combined 7
    %to_uint = OpTypePointer StorageBuffer %uint";

/// Each used binding, with the initials of its accesses.
fn summary(main: &EntryPoint) -> String {
    let used = main.bindings.iter().filter(|it| it.is_used).map(|it| {
        let initials: String = it.access.iter_names().map(|it| &it.0[..1]).collect();
        format!("{}:{initials}", it.name.as_ref().unwrap())
    });
    Vec::from_iter(used).join(" ")
}

#[track_caller]
fn of_code(code: &str) -> EntryPoint {
    entry_point(&format!("{RESOURCES}\n%entry = OpLabel\n{code}\nOpReturn"))
}

fn pairs(main: &EntryPoint) -> String {
    let name = |id| main.binding_of(id).unwrap().name.clone().unwrap();
    let pairs = main.samplings.iter().map(|it| {
        let joint = if it.is_comparison { "<" } else { "+" };
        name(it.image) + joint + &name(it.sampler)
    });
    Vec::from_iter(pairs).join(" ")
}

#[test]
fn each_way_to_touch_a_buffer() {
    let chains = "%p = OpAccessChain %to_uint %a %0\n%q = OpAccessChain %to_uint %b %0";
    for (code, expected) in [
        ("", "a: b:"),
        ("%x = OpLoad %uint %p\nOpStore %q %x", "a:R b:W"),
        ("OpCopyMemory %p %q", "a:W b:R"),
        ("%x = OpAtomicIAdd %uint %p %1 %0 %1", "a:RWA b:"),
        (
            "%x = OpAtomicLoad %uint %p %1 %0\nOpAtomicStore %q %1 %0 %x",
            "a:RA b:WA",
        ),
        ("%x = OpArrayLength %uint %a 0", "a: b:"),
        ("%r = OpSelect %to_uint %c %p %q\nOpStore %r %1", "a:W b:W"),
        (
            "OpBranch %loop
            %loop = OpLabel
            %r = OpPhi %to_uint %p %entry %next %loop
            %next = OpPtrAccessChain %to_uint %r %1
            OpStore %next %1
            OpBranchConditional %c %loop %end
            %end = OpLabel",
            "a:W b:",
        ),
        (
            "%holder = OpTypePointer Function %to_uint
            %v = OpVariable %holder Function
            OpStore %v %q
            %r = OpLoad %to_uint %v
            OpStore %r %1",
            "a: b:W",
        ),
        (
            "%any = OpTypeUntypedPointerKHR StorageBuffer
            %r = OpUntypedAccessChainKHR %any %Data %b %0
            %x = OpLoad %uint %r",
            "a: b:R",
        ),
        (
            "%glsl = OpExtInstImport \"GLSL.std.450\"\n%x = OpExtInst %float %glsl Frexp %f %p",
            "a:W b:",
        ),
        ("!9999 %q", "a: b:RW"),
    ] {
        assert_eq!(
            summary(&of_code(&format!("{chains}\n{code}"))),
            expected,
            "{code}"
        );
    }
}

#[test]
fn each_way_to_touch_an_image() {
    let load = "%i = OpLoad %storage_image %texels";
    for (code, expected) in [
        (load.to_owned(), "texels:"),
        (format!("{load}\n%x = OpImageQuerySize %uint %i"), "texels:"),
        (format!("{load}\n%x = OpImageRead %uint %i %0"), "texels:R"),
        (format!("{load}\nOpImageWrite %i %0 %0"), "texels:W"),
        (
            "%to_texel = OpTypePointer Image %uint
            %p = OpImageTexelPointer %to_texel %texels %0 %0
            %x = OpAtomicExchange %uint %p %1 %0 %1"
                .into(),
            "texels:RWA",
        ),
        (
            "%i = OpLoad %combined %both
            %j = OpImage %image %i
            %x = OpImageFetch %vec4 %j %0"
                .into(),
            "both:R",
        ),
        (
            "%i = OpLoad %combined %both\n%x = OpImageDrefGather %vec4 %i %uv %f".into(),
            "both:RC",
        ),
    ] {
        assert_eq!(summary(&of_code(&code)), expected, "{code}");
    }
}

#[test]
fn debug_information_uses_nothing() {
    let main = of_code(
        "%debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\"
        %x = OpExtInst %void %debug !28 %0 %a %0",
    );
    assert_eq!(summary(&main), "");
}

#[test]
fn a_helper_keeps_the_pairs_of_its_calls_apart() {
    let main = entry_point(&format!(
        "{RESOURCES}
        %takes = OpTypeFunction %void %to_t %to_s
        %inner = OpFunction %void None %takes
        %pi = OpFunctionParameter %to_t
        %ps = OpFunctionParameter %to_s
        %inner_entry = OpLabel
        %i = OpLoad %image %pi
        %j = OpLoad %sampler %ps
        %k = OpSampledImage %combined %i %j
        %x = OpImageSampleImplicitLod %vec4 %k %uv
        OpReturn
        OpFunctionEnd
        %outer = OpFunction %void None %takes
        %oi = OpFunctionParameter %to_t
        %os = OpFunctionParameter %to_s
        %outer_entry = OpLabel
        %r0 = OpFunctionCall %void %inner %oi %os
        OpReturn
        OpFunctionEnd
        %main = OpFunction %void None %action
        %entry = OpLabel
        %r1 = OpFunctionCall %void %outer %t %s
        %r2 = OpFunctionCall %void %outer %u %z
        %mi = OpLoad %image %u
        %ms = OpLoad %sampler %s
        %mk = OpSampledImage %combined %mi %ms
        %y = OpImageSampleDrefImplicitLod %float %mk %uv %f
        OpReturn
        OpFunctionEnd"
    ));
    assert_eq!(pairs(&main), "t+s u<s u+z");
    assert_eq!(summary(&main), "t:RS u:RSC s:SC z:S");
}

#[test]
fn entry_points_that_share_a_helper_keep_their_own_uses() {
    let shader = reflect(&format!(
        "; own entry points
        OpEntryPoint Vertex %main \"main\"
        OpEntryPoint Fragment %other \"other\"
        {RESOURCES}
        %passes = OpTypeFunction %to_a %to_a
        %same = OpFunction %to_a None %passes
        %p = OpFunctionParameter %to_a
        %same_entry = OpLabel
        %x = OpLoad %Data %p
        OpReturnValue %p
        OpFunctionEnd
        %main = OpFunction %void None %action
        %entry = OpLabel
        %r1 = OpFunctionCall %to_a %same %a
        OpReturn
        OpFunctionEnd
        %other = OpFunction %void None %action
        %other_entry = OpLabel
        %r2 = OpFunctionCall %to_a %same %b
        %q = OpAccessChain %to_uint %r2 %0
        OpStore %q %1
        OpReturn
        OpFunctionEnd
        %dead = OpFunction %void None %action
        %dead_entry = OpLabel
        %i = OpLoad %image %t
        OpReturn
        OpFunctionEnd"
    ));
    assert_eq!(summary(&shader.entry_points[0]), "a:R");
    assert_eq!(summary(shader.entry_point("other").unwrap()), "b:RW");
    assert!(shader.bindings[3].is_used);
}

#[test]
fn a_handle_passes_through_an_out_parameter_and_recursion_ends() {
    let main = entry_point(&format!(
        "{RESOURCES}
        %local = OpTypePointer Function %combined
        %takes = OpTypeFunction %void %local
        %fill = OpFunction %void None %takes
        %p = OpFunctionParameter %local
        %fill_entry = OpLabel
        %i = OpLoad %combined %both
        OpStore %p %i
        OpReturn
        OpFunctionEnd
        %use = OpFunction %void None %takes
        %q = OpFunctionParameter %local
        %use_entry = OpLabel
        %j = OpLoad %combined %q
        %x = OpImageSampleImplicitLod %vec4 %j %uv
        %again = OpFunctionCall %void %use %q
        OpReturn
        OpFunctionEnd
        %main = OpFunction %void None %action
        %entry = OpLabel
        %v = OpVariable %local Function
        %r1 = OpFunctionCall %void %fill %v
        %r2 = OpFunctionCall %void %use %v
        OpReturn
        OpFunctionEnd"
    ));
    assert_eq!(pairs(&main), "both+both");
    assert_eq!(binding(&main, "both").access, Access::READ | Access::SAMPLE);
}

#[test]
fn the_used_range_of_push_constants() {
    let declarations = "%floats = OpTypeArray %float %3
        OpDecorate %floats ArrayStride 4
        %Push = OpTypeStruct %vec4 %mat4 %floats
        OpMemberDecorate %Push 0 Offset 16
        OpMemberDecorate %Push 1 Offset 32
        OpMemberDecorate %Push 1 MatrixStride 16
        OpMemberDecorate %Push 1 RowMajor
        OpMemberDecorate %Push 2 Offset 96
        var push PushConstant %Push
        %part = OpTypePointer PushConstant %float
        %entry = OpLabel";
    for (paths, expected) in [
        (&[][..], None),
        (&[""], Some(16..108)),
        (&["%0 %2"], Some(24..28)),
        (&["%1 %1"], Some(32..96)),
        (&["%2 %1"], Some(100..104)),
        (&["%2 %n"], Some(96..108)),
        (&["%2 %0", "%0 %3"], Some(28..100)),
    ] {
        let loads = paths.iter().enumerate().map(|(n, path)| {
            format!("%p{n} = OpAccessChain %part %push {path}\n%x{n} = OpLoad %float %p{n}\n")
        });
        let main = entry_point(&format!(
            "{declarations}\n{}OpReturn",
            String::from_iter(loads)
        ));
        let block = main.push_constants.unwrap();
        assert_eq!((block.offset, block.size), (16, Some(108)));
        assert_eq!(
            (block.is_used, block.used_range),
            (!paths.is_empty(), expected)
        );
    }
}

#[test]
fn the_members_of_a_struct_of_resources_are_told_apart() {
    let through_memory = "
        %pt = OpAccessChain %local_image %v %0
        %pu = OpAccessChain %local_image %v %1
        %inner = OpAccessChain %local_samplers %v %2
        %ps = OpAccessChain %local_sampler %inner %0
        %pz = OpAccessChain %local_sampler %v %2 %1
        OpStore %pt %lt
        OpStore %pu %lu
        OpStore %ps %ls
        OpStore %pz %lz";
    let constructed = "
        %inner = OpCompositeConstruct %Samplers %ls %lz
        %whole = OpCompositeConstruct %Material %lt %lu %inner
        OpStore %v %whole";
    let inserted = "
        %w0 = OpUndef %Material
        %w1 = OpCompositeInsert %Material %lt %w0 0
        %w2 = OpCompositeInsert %Material %lu %w1 1
        %w3 = OpCompositeInsert %Material %ls %w2 2 0
        %w4 = OpCompositeInsert %Material %lz %w3 2 1
        OpStore %v %w4";
    for fill in [through_memory, constructed, inserted] {
        let main = entry_point(&format!(
            "{RESOURCES}
            %Samplers = OpTypeStruct %sampler %sampler
            %Material = OpTypeStruct %image %image %Samplers
            %local = OpTypePointer Function %Material
            %local_image = OpTypePointer Function %image
            %local_sampler = OpTypePointer Function %sampler
            %local_samplers = OpTypePointer Function %Samplers
            %takes = OpTypeFunction %void %local
            %shade = OpFunction %void None %takes
            %p = OpFunctionParameter %local
            %shade_entry = OpLabel
            %pi = OpAccessChain %local_image %p %0
            %pj = OpAccessChain %local_sampler %p %2 %0
            %i = OpLoad %image %pi
            %j = OpLoad %sampler %pj
            %k = OpSampledImage %combined %i %j
            %x = OpImageSampleImplicitLod %vec4 %k %uv
            OpReturn
            OpFunctionEnd
            %main = OpFunction %void None %action
            %entry = OpLabel
            %v = OpVariable %local Function
            %copy = OpVariable %local Function
            %lt = OpLoad %image %t
            %lu = OpLoad %image %u
            %ls = OpLoad %sampler %s
            %lz = OpLoad %sampler %z
            {fill}
            OpCopyMemory %copy %v
            %r = OpFunctionCall %void %shade %copy
            %all = OpLoad %Material %v
            %mi = OpCompositeExtract %image %all 1
            %half = OpCompositeExtract %Samplers %all 2
            %ms = OpCompositeExtract %sampler %half 1
            %mk = OpSampledImage %combined %mi %ms
            %y = OpImageSampleDrefImplicitLod %float %mk %uv %f
            OpReturn
            OpFunctionEnd"
        ));
        assert_eq!(pairs(&main), "t+s u<z", "{fill}");
        assert_eq!(summary(&main), "t:RS u:RC s:S z:C", "{fill}");
    }
}
