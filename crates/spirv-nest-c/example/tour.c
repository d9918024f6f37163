/* A tour of the C interface: reads a module, prints its interface, checks it, restructures
 * it, prints its trees, normalizes it for naga, and writes it.
 * It is C99, and C++17 too.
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

static void print_operands(const SpirvNestOperand *operand) {
    for (; operand; operand = operand->next)
        printf(" %s", operand->text);
}

static void print_type(const SpirvNestModule *module, uint32_t id) {
    const SpirvNestType *type;
    const SpirvNestInstruction *definition;
    must(spirv_nest_module_type(module, id, &type));
    must(spirv_nest_module_definition(module, id, &definition));
    if (type->kind == SPIRV_NEST_TYPE_KIND_INT)
        printf("%c%" PRIu32, type->is_signed ? 'i' : 'u', type->width);
    else
        printf("%s", definition->name);
}

static void print_warnings(const SpirvNestWarning *warning) {
    for (; warning; warning = warning->next)
        printf("warning: %s\n", warning->message);
}

/* The entry points, and each variable that has decorations. */
static void print_interface(const SpirvNestModule *module) {
    const SpirvNestEntryPoint *entry;
    for (must(spirv_nest_module_entry_points(module, &entry)); entry; entry = entry->next) {
        printf("%s entry point %s", entry->model_name ? entry->model_name : "unknown", entry->name);
        for (const SpirvNestMode *mode = entry->modes; mode; mode = mode->next) {
            printf(", %s", mode->name ? mode->name : "unknown");
            print_operands(mode->operands);
        }
        printf("\n");
    }
    const SpirvNestInstruction *global;
    for (must(spirv_nest_module_globals(module, &global)); global; global = global->next) {
        const SpirvNestDecoration *decoration = NULL;
        if (global->name && strcmp(global->name, "Variable") == 0)
            must(spirv_nest_module_decorations(module, global->result, &decoration));
        for (; decoration; decoration = decoration->next) {
            printf("%%%" PRIu32 " has %s", global->result, decoration->name ? decoration->name : "unknown");
            print_operands(decoration->operands);
            printf("\n");
        }
    }
}

static void print_instructions(const SpirvNestModule *module, uint32_t label, int depth) {
    const SpirvNestInstruction *it;
    for (must(spirv_nest_module_instructions(module, label, &it)); it; it = it->next) {
        printf("%*s", 2 * depth, "");
        if (it->result_type) {
            print_type(module, it->result_type);
            printf(" %%%" PRIu32 " = ", it->result);
        }
        printf("%s", it->name ? it->name : "unknown");
        print_operands(it->operands);
        printf("%s\n", it->has_unknown_operands ? " ..." : "");
    }
}

static void print_block(const SpirvNestBlock *block) {
    static const char *const kinds[] = {"", "repeat", "continue", "exit", "arm", "next"};
    printf("^%" PRIu32, block->label);
    print_ids(block->params, block->param_count);
    printf(" at word %zu", block->offset);
    for (const SpirvNestEdge *edge = block->edges; edge; edge = edge->next) {
        const char *kind = edge->kind <= SPIRV_NEST_EDGE_KIND_NEXT ? kinds[edge->kind] : "to";
        printf(", %s ^%" PRIu32, kind, edge->target);
        print_ids(edge->args, edge->arg_count);
    }
    printf("\n");
}

static void print_tree(const SpirvNestModule *module, const SpirvNestTree *tree) {
    int depth = 0;
    const SpirvNestEscapes *escapes;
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
            print_instructions(module, event->block->label, depth + 1);
            break;
        case SPIRV_NEST_EVENT_KIND_LEAVE_CONSTRUCT:
            if (spirv_nest_tree_escapes(tree, event->construct->header, &escapes) == SPIRV_NEST_STATUS_OK)
                printf("%*s%zu values escape\n", 2 * depth, "", escapes->escaping_count);
            break;
        default:
            break;
        }
    }
    for (must(spirv_nest_tree_detached(tree, &event)); event; event = event->next)
        print_block(event->block);
}

static void print_functions(const SpirvNestModule *module) {
    const uint32_t *ids;
    size_t count;
    must(spirv_nest_module_functions(module, &ids, &count));
    for (size_t i = 0; i < count; i++) {
        const char *name;
        size_t length;
        const SpirvNestSignature *signature;
        SpirvNestTree *tree;
        must(spirv_nest_module_name(module, ids[i], &name, &length));
        must(spirv_nest_module_signature(module, ids[i], &signature));
        print_type(module, signature->return_type);
        printf(" function %%%" PRIu32 " %.*s", ids[i], (int)length, name);
        print_ids(signature->params, signature->param_count);
        printf("\n");
        must(spirv_nest_structurize(module, ids[i], &tree));
        print_tree(module, tree);
        spirv_nest_tree_free(tree);
    }
}

int main(int argc, char **argv) {
    require(argc == 3, "usage: tour IN OUT");
    printf("spirv-nest %s\n", spirv_nest_version());

    SpirvNestModule *input = read_module(argv[1]), *structured, *normal;
    const SpirvNestWarning *warnings;
    must(spirv_nest_module_warnings(input, &warnings));
    print_warnings(warnings);
    print_interface(input);

    SpirvNestFindings *findings;
    must(spirv_nest_check(input, &findings));
    printf("errors in the input: %d\n", report(findings));

    must(spirv_nest_restructure(input, &structured));
    spirv_nest_module_free(input);
    const SpirvNestChange *change;
    for (must(spirv_nest_module_changes(structured, &change)); change; change = change->next) {
        printf("%%%" PRIu32 " got %zu blocks\n", change->function, change->blocks_added);
        print_warnings(change->warnings);
    }
    print_functions(structured);

    must(spirv_nest_normalize(structured, SPIRV_NEST_PROFILE_NAGA, &normal));
    spirv_nest_module_free(structured);
    must(spirv_nest_check_for(normal, SPIRV_NEST_PROFILE_NAGA, &findings));
    require(report(findings) == 0, "the result has errors");
    write_module(normal, argv[2]);
    const char *text;
    must(spirv_nest_module_text(normal, 0, &text));
    printf("%s", text);
    spirv_nest_module_free(normal);

    /* A refusal clears the output, which may then be freed like any other. */
    SpirvNestStatus status = spirv_nest_restructure(NULL, &normal);
    require(status == SPIRV_NEST_STATUS_NULL_ARGUMENT && !normal, "a null module was taken");
    printf("refused: %s\n", spirv_nest_message());
    spirv_nest_module_free(normal);
    return 0;
}
