//! Runs compute shaders on lavapipe, Mesa's Vulkan driver for the CPU.
//!
//! The driver is conda-forge's Mesa 26.2. Debian 12's Mesa 22.3 cannot be trusted: it silently
//! miscomputes about one generated shader in thirteen.
//!
//! Even this version refuses or miscomputes selections whose arms join before the merge block, and
//! refuses some uses of values in dead blocks; [`Config::for_lavapipe`] generates neither. It also
//! miscomputes selections that are nested about 80 deep. Its subgroups have 8 invocations. Nothing
//! stops an endless loop, so a shader that may have one must run in [`guarded`](crate::guarded).
//!
//! [`Config::for_lavapipe`]: testkit::generate::Config::for_lavapipe

use std::{ptr, slice};

use anyhow::{Context, Result, ensure};
use ash::{Device, Entry, Instance, StaticFn, vk};
use libloading::Library;

use crate::program;
use crate::validator::{Flags, Validator};

const PACKAGE: &str = "conda-forge's mesa-lavapipe 26.2";

/// The bindings and descriptor types under which a shader can access the test's single buffer.
const BINDINGS: [(u32, vk::DescriptorType); 3] = [
    (0, vk::DescriptorType::STORAGE_BUFFER),
    (1, vk::DescriptorType::UNIFORM_BUFFER),
    (COUNTERS.binding, vk::DescriptorType::STORAGE_BUFFER),
];

/// A part of the buffer that has a binding of its own.
pub struct Window {
    /// The window's binding in set 0.
    pub binding: u32,
    /// The index of the window's first word in the buffer.
    pub first_word: usize,
}

/// The window that holds the counters of an instrumented shader.
pub const COUNTERS: Window = Window {
    binding: 2,
    first_word: 64,
};

/// A buffer as the project's test shaders expect it: the input in word 0, and the rest zero.
pub fn buffer(input: u32, words: usize) -> Vec<u32> {
    let mut buffer = vec![0; words];
    buffer[0] = input;
    buffer
}

/// The CPU's Vulkan device, with every core feature that it has.
///
/// It has one queue family and one memory type, which the host sees coherently.
pub struct Lavapipe {
    validator: Validator,
    device: Device,
    instance: Instance,
    _driver: Library,
}

impl Lavapipe {
    /// Opens the device.
    pub fn open() -> Result<Self> {
        let validator = Validator::load()?;
        // Load the driver directly. Vulkan's loader would offer whatever drivers the system has.
        let driver = program::library("vulkan_lvp", PACKAGE)?;
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the symbol has Vulkan's type, the driver outlives the instance, and the instance
        // outlives the device.
        unsafe {
            let get_instance_proc_addr = *driver.get(b"vk_icdGetInstanceProcAddr")?;
            let entry = Entry::from_static_fn(StaticFn {
                get_instance_proc_addr,
            });
            let instance = entry.create_instance(&info, None)?;
            let device = cpu_device(&instance).inspect_err(|_| instance.destroy_instance(None))?;
            Ok(Self {
                validator,
                device,
                instance,
                _driver: driver,
            })
        }
    }

    pub(crate) fn device(&self) -> &Device {
        &self.device
    }

    /// Runs one workgroup of the entry point `main` on each of `buffers` in turn, bound as the
    /// storage buffer at set 0, binding 0 and the uniform buffer at binding 1, and returns what each has become.
    ///
    /// An invalid module is refused, since it could crash the driver.
    pub fn run(&mut self, words: &[u32], buffers: &[Vec<u32>]) -> Result<Vec<Vec<u32>>> {
        self.run_specialized(words, &[], buffers)
    }

    /// As [`run`](Self::run), with 32-bit or boolean specialization constants as `(SpecId, value)`.
    pub fn run_specialized(
        &mut self,
        words: &[u32],
        constants: &[(u32, u32)],
        buffers: &[Vec<u32>],
    ) -> Result<Vec<Vec<u32>>> {
        let words = crate::in_native_order(words);
        self.validator
            .validate(&words, Flags::SCALAR_LAYOUT)
            .context("not valid, so not run")?;
        let pipeline = Pipeline::new(&self.device, &words, constants)?;
        buffers
            .iter()
            .map(|initial| pipeline.run(initial))
            .collect()
    }
}

impl Drop for Lavapipe {
    fn drop(&mut self) {
        // SAFETY: each run waits for its work and destroys its objects.
        unsafe {
            self.device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}

fn cpu_device(instance: &Instance) -> Result<Device> {
    let mut features_1_1 = vk::PhysicalDeviceVulkan11Features::default();
    let mut features_1_2 = vk::PhysicalDeviceVulkan12Features::default();
    let mut features_1_3 = vk::PhysicalDeviceVulkan13Features::default();
    let mut features = vk::PhysicalDeviceFeatures2::default()
        .push_next(&mut features_1_1)
        .push_next(&mut features_1_2)
        .push_next(&mut features_1_3);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    // SAFETY: the device comes from this instance, and is asked only for features that it reports.
    unsafe {
        let cpu = instance
            .enumerate_physical_devices()?
            .pop()
            .context("lavapipe has no device")?;
        instance.get_physical_device_features2(cpu, &mut features);
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .push_next(&mut features);
        Ok(instance.create_device(cpu, &info, None)?)
    }
}

/// A compiled shader and what it takes to dispatch it. A handle is null until its object is made,
/// and destroying a null handle does nothing, so a failure halfway leaks nothing.
struct Pipeline<'a> {
    device: &'a Device,
    handles: Handles,
}

#[derive(Default)]
struct Handles {
    shader: vk::ShaderModule,
    set_layout: vk::DescriptorSetLayout,
    set_pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
    command_pool: vk::CommandPool,
    commands: vk::CommandBuffer,
}

impl<'a> Pipeline<'a> {
    fn new(device: &'a Device, words: &[u32], constants: &[(u32, u32)]) -> Result<Self> {
        let mut pipeline = Self {
            device,
            handles: Handles::default(),
        };
        pipeline.declare_buffer()?;
        pipeline
            .compile(words, constants)
            .context("lavapipe refuses the shader")?;
        pipeline.allocate_commands()?;
        Ok(pipeline)
    }

    fn declare_buffer(&mut self) -> Result<()> {
        let Self { device, handles } = self;
        let bindings = BINDINGS.map(|(binding, ty)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(binding)
                .descriptor_type(ty)
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::COMPUTE)
        });
        let sizes =
            BINDINGS.map(|(_, ty)| vk::DescriptorPoolSize::default().ty(ty).descriptor_count(1));
        // SAFETY: each object is made before those that name it.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            handles.set_layout = device.create_descriptor_set_layout(&info, None)?;
            let layouts = [handles.set_layout];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts);
            handles.layout = device.create_pipeline_layout(&info, None)?;
            let info = vk::DescriptorPoolCreateInfo::default()
                .max_sets(1)
                .pool_sizes(&sizes);
            handles.set_pool = device.create_descriptor_pool(&info, None)?;
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(handles.set_pool)
                .set_layouts(&layouts);
            handles.set = device.allocate_descriptor_sets(&info)?[0];
        }
        Ok(())
    }

    fn compile(&mut self, words: &[u32], constants: &[(u32, u32)]) -> Result<()> {
        let Self { device, handles } = self;
        let (entries, values): (Vec<_>, Vec<u32>) = (0..)
            .zip(constants)
            .map(|(index, &(constant_id, value))| {
                (
                    vk::SpecializationMapEntry {
                        constant_id,
                        offset: 4 * index,
                        size: 4,
                    },
                    value,
                )
            })
            .unzip();
        let specialization = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(bytemuck::cast_slice(&values));
        // SAFETY: the module has passed the validator.
        unsafe {
            let info = vk::ShaderModuleCreateInfo::default().code(words);
            handles.shader = device.create_shader_module(&info, None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(handles.shader)
                .name(c"main")
                .specialization_info(&specialization);
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(handles.layout);
            handles.pipeline = device
                .create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
                .map_err(|(_, error)| error)?[0];
        }
        Ok(())
    }

    fn allocate_commands(&mut self) -> Result<()> {
        let Self { device, handles } = self;
        // SAFETY: queue family 0 is the device's own.
        unsafe {
            handles.command_pool = device.create_command_pool(&Default::default(), None)?;
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(handles.command_pool)
                .command_buffer_count(1);
            handles.commands = device.allocate_command_buffers(&info)?[0];
        }
        Ok(())
    }

    fn run(&self, initial: &[u32]) -> Result<Vec<u32>> {
        let Self { device, handles } = self;
        let buffer = Buffer::new(device, initial)?;
        let range = [vk::DescriptorBufferInfo::default()
            .buffer(buffer.buffer)
            .range(vk::WHOLE_SIZE)];
        let has_counters = initial.len() > COUNTERS.first_word;
        let counters = [range[0].offset(if has_counters {
            4 * COUNTERS.first_word as u64
        } else {
            0
        })];
        let writes = BINDINGS.map(|(binding, ty)| {
            vk::WriteDescriptorSet::default()
                .dst_set(handles.set)
                .dst_binding(binding)
                .descriptor_type(ty)
                .buffer_info(if binding == COUNTERS.binding {
                    &counters
                } else {
                    &range
                })
        });
        let compute = vk::PipelineBindPoint::COMPUTE;
        let commands = handles.commands;
        let submission = vk::SubmitInfo::default().command_buffers(slice::from_ref(&commands));
        // SAFETY: nothing else uses the queue, and it is idle again before the buffer is read.
        unsafe {
            device.reset_command_pool(handles.command_pool, Default::default())?;
            device.update_descriptor_sets(&writes, &[]);
            device.begin_command_buffer(commands, &Default::default())?;
            device.cmd_bind_pipeline(commands, compute, handles.pipeline);
            device.cmd_bind_descriptor_sets(
                commands,
                compute,
                handles.layout,
                0,
                &[handles.set],
                &[],
            );
            device.cmd_dispatch(commands, 1, 1, 1);
            device.end_command_buffer(commands)?;
            let queue = device.get_device_queue(0, 0);
            device.queue_submit(queue, &[submission], vk::Fence::null())?;
            device.queue_wait_idle(queue)?;
            Ok(slice::from_raw_parts(buffer.mapped, initial.len()).to_vec())
        }
    }
}

impl Drop for Pipeline<'_> {
    fn drop(&mut self) {
        let Self { device, handles } = self;
        // SAFETY: no work is pending, and the pools free what came from them.
        unsafe {
            device.destroy_command_pool(handles.command_pool, None);
            device.destroy_pipeline(handles.pipeline, None);
            device.destroy_shader_module(handles.shader, None);
            device.destroy_descriptor_pool(handles.set_pool, None);
            device.destroy_pipeline_layout(handles.layout, None);
            device.destroy_descriptor_set_layout(handles.set_layout, None);
        }
    }
}

/// A storage buffer that stays mapped.
struct Buffer<'a> {
    device: &'a Device,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    mapped: *mut u32,
}

impl<'a> Buffer<'a> {
    fn new(device: &'a Device, contents: &[u32]) -> Result<Self> {
        ensure!(!contents.is_empty(), "Vulkan has no empty buffers");
        let info = vk::BufferCreateInfo::default()
            .size(size_of_val(contents) as u64)
            .usage(vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::UNIFORM_BUFFER);
        // SAFETY: the mapping is at least as large as `contents`.
        unsafe {
            let buffer = device.create_buffer(&info, None)?;
            let mut this = Self {
                device,
                buffer,
                memory: vk::DeviceMemory::null(),
                mapped: ptr::null_mut(),
            };
            let size = device.get_buffer_memory_requirements(buffer).size;
            let info = vk::MemoryAllocateInfo::default().allocation_size(size);
            this.memory = device.allocate_memory(&info, None)?;
            device.bind_buffer_memory(buffer, this.memory, 0)?;
            this.mapped = device
                .map_memory(this.memory, 0, size, Default::default())?
                .cast();
            this.mapped
                .copy_from_nonoverlapping(contents.as_ptr(), contents.len());
            Ok(this)
        }
    }
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        // SAFETY: no work is pending, and freeing memory unmaps it.
        unsafe {
            self.device.destroy_buffer(self.buffer, None);
            self.device.free_memory(self.memory, None);
        }
    }
}
