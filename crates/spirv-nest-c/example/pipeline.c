/* Reflects the shaders of one pipeline, and prints what Vulkan needs for its layout.
 * Then it translates them to WGSL.
 * It is C99, and C++17 too.
 *
 *     pipeline SHADER...
 */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "spirv_nest.h"

enum { MAX_SHADERS = 8, MAX_DEPTH = 8 };

static void require(bool holds, const char *complaint) {
    if (!holds) {
        fprintf(stderr, "pipeline: %s\n", complaint);
        exit(1);
    }
}

static void must(SpirvNestStatus status) {
    require(status == SPIRV_NEST_STATUS_OK, spirv_nest_message());
}

static const char *or_unnamed(const char *name) {
    return name ? name : "(unnamed)";
}

static SpirvNestModule *read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, "cannot open a shader");
    long size = ftell(file);
    void *bytes = size < 0 ? NULL : malloc((size_t)size + 1);
    rewind(file);
    require(bytes && fread(bytes, 1, (size_t)size, file) == (size_t)size, "cannot read a shader");
    fclose(file);

    SpirvNestModule *module;
    must(spirv_nest_read(bytes, (size_t)size, &module));
    free(bytes);
    return module;
}

/* It does not follow pointers, which can form a cycle. */
static void print_members(const SpirvNestLaidOutType *type, int depth) {
    for (const SpirvNestMember *it = type->members; it && depth < MAX_DEPTH; it = it->next) {
        printf("%*sat %" PRIu32 " %s: %s\n", 2 * depth, "", it->offset, or_unnamed(it->name), it->ty->spelling);
        print_members(it->ty, depth + 1);
    }
}

static void print_stages(const SpirvNestReflection *reflection) {
    const SpirvNestStage *stage;
    for (must(spirv_nest_reflection_stages(reflection, &stage)); stage; stage = stage->next) {
        printf("stage %#" PRIx32 " %s\n", stage->stage, stage->name);
        for (const SpirvNestVarying *it = stage->inputs; it; it = it->next)
            if (it->location != SPIRV_NEST_UNKNOWN)
                printf("  input %" PRIu32 ": %s\n", it->location, it->ty->spelling);
        for (const SpirvNestDescriptor *it = stage->descriptors; it; it = it->next) {
            printf("  %s %s", it->descriptor_type_name, or_unnamed(it->name));
            if (it->size != SPIRV_NEST_UNKNOWN_SIZE)
                printf(" of %" PRIu64 " bytes", it->size);
            printf("\n");
            print_members(it->ty, 2);
        }
    }
}

static void print_wgsl(const SpirvNestModule *const *stages, size_t count) {
    SpirvNestWgslOptions options = spirv_nest_wgsl_default_options();
    SpirvNestWgsl *wgsl;
    const SpirvNestWgslShader *shader;
    must(spirv_nest_link_to_wgsl(stages, count, &options, &wgsl));
    for (must(spirv_nest_wgsl_first(wgsl, &shader)); shader; shader = shader->next) {
        for (const SpirvNestHostChange *it = shader->changes; it; it = it->next)
            printf("change: %s\n", it->message);
        for (const SpirvNestBinding *it = shader->bindings; it; it = it->next)
            printf("group %" PRIu32 ", binding %" PRIu32 ": %s\n", it->set, it->binding, it->kind);
        printf("%s", shader->source);
    }
    spirv_nest_wgsl_free(wgsl);
}

int main(int argc, char **argv) {
    require(argc > 1 && argc <= 1 + MAX_SHADERS, "usage: pipeline SHADER...");
    size_t count = (size_t)argc - 1;
    SpirvNestModule *modules[MAX_SHADERS];
    SpirvNestReflection *shaders[MAX_SHADERS];
    SpirvNestStageChoice choices[MAX_SHADERS];
    for (size_t i = 0; i < count; i++) {
        modules[i] = read_file(argv[i + 1]);
        must(spirv_nest_reflect(modules[i], NULL, 0, &shaders[i]));
        choices[i].reflection = shaders[i];
        choices[i].name = NULL;
        print_stages(shaders[i]);
    }

    SpirvNestLayout *layout;
    must(spirv_nest_merge_stages(choices, count, false, &layout));
    for (size_t i = 0; i < count; i++)
        spirv_nest_reflection_free(shaders[i]);

    /* These are the fields of VkDescriptorSetLayoutBinding and of VkPushConstantRange, with Vulkan's values. */
    const SpirvNestLayoutBinding *binding;
    for (must(spirv_nest_layout_bindings(layout, &binding)); binding; binding = binding->next)
        printf("set %" PRIu32 ": binding %" PRIu32 ", type %" PRIu32 ", count %" PRIu32 ", stages %#" PRIx32 "\n",
               binding->set, binding->binding, binding->descriptor_type, binding->count, binding->stages);
    const SpirvNestPushRange *range;
    for (must(spirv_nest_layout_push_ranges(layout, &range)); range; range = range->next)
        printf("push constants: stages %#" PRIx32 ", offset %" PRIu32 ", size %" PRIu32 "\n",
               range->stages, range->offset, range->size);
    spirv_nest_layout_free(layout);

    print_wgsl((const SpirvNestModule *const *)modules, count);
    for (size_t i = 0; i < count; i++)
        spirv_nest_module_free(modules[i]);
    return 0;
}
