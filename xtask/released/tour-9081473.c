/* Uses all of the C interface: reads a module, checks it, restructures it, prints its trees,
 * normalizes it for naga, and writes it. It is C99, and C++17 too.
 *
 *     tour IN OUT
 */

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "spirv_nest.h"

static void require(bool holds, const char *complaint) {
    if (!holds) {
        fprintf(stderr, "tour: %s\n", complaint);
        exit(1);
    }
}

static void must(SpirvNestStatus status) {
    require(status == SPIRV_NEST_STATUS_OK, spirv_nest_message());
}

/* Reads the module, and proves that it is written back as it came. */
static SpirvNestModule *read_module(const char *path) {
    FILE *file = fopen(path, "rb");
    require(file && fseek(file, 0, SEEK_END) == 0, "cannot open the input");
    long end = ftell(file);
    char *input = end < 0 ? NULL : (char *)malloc((size_t)end + 1);
    rewind(file);
    require(input && fread(input, 1, (size_t)end, file) == (size_t)end, "cannot read the input");
    fclose(file);

    SpirvNestModule *module;
    SpirvNestBytes *bytes;
    const uint32_t *data;
    size_t size;
    must(spirv_nest_read(input, (size_t)end, &module));
    must(spirv_nest_write(module, &bytes));
    must(spirv_nest_bytes_get(bytes, &data, &size));
    require(size == (size_t)end && memcmp(data, input, size) == 0, "the round trip differs");
    spirv_nest_bytes_free(bytes);
    free(input);
    return module;
}

static void write_module(const SpirvNestModule *module, const char *path) {
    SpirvNestBytes *bytes;
    const uint32_t *data;
    size_t size;
    must(spirv_nest_write(module, &bytes));
    must(spirv_nest_bytes_get(bytes, &data, &size));
    FILE *file = fopen(path, "wb");
    require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0, "cannot write");
    spirv_nest_bytes_free(bytes);
}

/* Prints and frees findings, and returns how many are errors. */
static int report(SpirvNestFindings *findings) {
    int errors = 0;
    const SpirvNestFinding *finding;
    for (must(spirv_nest_findings_first(findings, &finding)); finding; finding = finding->next) {
        const char *severity = finding->is_error ? "error" : "warning";
        printf("%s[%s] at word %zu: %s\n", severity, finding->rule, finding->offset, finding->message);
        errors += finding->is_error;
    }
    spirv_nest_findings_free(findings);
    return errors;
}

static void print_ids(const uint32_t *ids, size_t count) {
    for (size_t i = 0; i < count; i++)
        printf("%s%%%" PRIu32 "%s", i ? ", " : "(", ids[i], i + 1 == count ? ")" : "");
}

static void print_block(const SpirvNestBlock *block) {
    static const char *const kinds[] = {"", "repeat", "continue", "exit", "arm", "next"};
    size_t instructions = 0;
    for (size_t word = 0; word < block->word_count; word += block->words[word] >> 16)
        instructions++;
    printf("^%" PRIu32, block->label);
    print_ids(block->params, block->param_count);
    printf(": %zu instructions", instructions);
    for (const SpirvNestEdge *edge = block->edges; edge; edge = edge->next) {
        const char *kind = edge->kind <= SPIRV_NEST_EDGE_KIND_NEXT ? kinds[edge->kind] : "to";
        printf(", %s ^%" PRIu32, kind, edge->target);
        print_ids(edge->args, edge->arg_count);
    }
    printf("\n");
}

static void print_tree(const SpirvNestTree *tree) {
    int depth = 0;
    const SpirvNestEvent *event;
    for (must(spirv_nest_tree_walk(tree, &event)); event; event = event->next) {
        switch (event->kind) {
        case SPIRV_NEST_EVENT_KIND_ENTER_REGION:
            printf("%*s{\n", 2 * depth++, "");
            break;
        case SPIRV_NEST_EVENT_KIND_LEAVE_REGION:
            printf("%*s}\n", 2 * --depth, "");
            break;
        case SPIRV_NEST_EVENT_KIND_ENTER_CONSTRUCT:
            printf("%*s%s\n", 2 * depth, "",
                   event->construct->kind == SPIRV_NEST_CONSTRUCT_KIND_LOOP ? "loop" : "selection");
            break;
        case SPIRV_NEST_EVENT_KIND_BLOCK:
            printf("%*s", 2 * depth, "");
            print_block(event->block);
            break;
        default:
            break;
        }
    }
}

static void print_functions(const SpirvNestModule *module) {
    const uint32_t *ids;
    size_t count;
    must(spirv_nest_module_functions(module, &ids, &count));
    for (size_t i = 0; i < count; i++) {
        const char *name;
        size_t length;
        SpirvNestTree *tree;
        must(spirv_nest_module_name(module, ids[i], &name, &length));
        printf("function %%%" PRIu32 " %.*s\n", ids[i], (int)length, name);
        must(spirv_nest_structurize(module, ids[i], &tree));
        print_tree(tree);
        spirv_nest_tree_free(tree);
    }
}

int main(int argc, char **argv) {
    require(argc == 3, "usage: tour IN OUT");
    printf("spirv-nest %s\n", spirv_nest_version());

    SpirvNestModule *input = read_module(argv[1]), *structured, *normal;
    SpirvNestFindings *findings;
    must(spirv_nest_check(input, &findings));
    printf("errors in the input: %d\n", report(findings));

    must(spirv_nest_restructure(input, &structured));
    spirv_nest_module_free(input);
    print_functions(structured);

    must(spirv_nest_normalize(structured, SPIRV_NEST_PROFILE_NAGA, &normal));
    spirv_nest_module_free(structured);
    must(spirv_nest_check_for(normal, SPIRV_NEST_PROFILE_NAGA, &findings));
    require(report(findings) == 0, "the result has errors");
    write_module(normal, argv[2]);
    spirv_nest_module_free(normal);

    /* A refusal clears the output, which may then be freed like any other. */
    SpirvNestStatus status = spirv_nest_restructure(NULL, &normal);
    require(status == SPIRV_NEST_STATUS_NULL_ARGUMENT && !normal, "a null module was taken");
    printf("refused: %s\n", spirv_nest_message());
    spirv_nest_module_free(normal);
    return 0;
}
