/* The C interface of spirv-nest, for C99 and C++17. `cargo xtask c-header` generates this file.
 *
 * Errors     A call that can fail returns a SpirvNestStatus, and spirv_nest_message() says why.
 *            It has then set each of its outputs to null or zero. A null argument is refused,
 *            except by the functions that free.
 * Ownership  A handle belongs to the caller, who frees it once with the function of its type.
 *            No handle refers to another or to the caller's memory. A const pointer that comes
 *            from a handle lives as long as that handle.
 * Threads    Handles never change, so any number of threads may use one at once.
 * Releases   Numbers never change. Enums may gain values, and structs may gain fields at their
 *            end, which is why only the library makes them, and links them by `next`.
 */

#ifndef SPIRV_NEST_H
#define SPIRV_NEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a call ended.
enum SpirvNestStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // It did its work.
  SPIRV_NEST_STATUS_OK = 0,
  // An argument is null.
  SPIRV_NEST_STATUS_NULL_ARGUMENT = 1,
  // An argument names no function or profile.
  SPIRV_NEST_STATUS_INVALID_ARGUMENT = 2,
  // The bytes are no SPIR-V module, or are over a limit.
  SPIRV_NEST_STATUS_UNREADABLE = 3,
  // The function's control flow is not structured. `spirv_nest_restructure` may cure that.
  SPIRV_NEST_STATUS_NO_TREE = 4,
  // The module cannot be rewritten.
  SPIRV_NEST_STATUS_CANNOT_REWRITE = 5,
  // A bug in spirv-nest stopped the call. Every handle is still good.
  SPIRV_NEST_STATUS_INTERNAL = 6,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum SpirvNestStatus SpirvNestStatus;
#else
typedef uint32_t SpirvNestStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// One step of a walk. Each region and construct is entered and left, and each block comes once.
enum SpirvNestEventKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // A region starts.
  SPIRV_NEST_EVENT_KIND_ENTER_REGION = 1,
  // A region ends.
  SPIRV_NEST_EVENT_KIND_LEAVE_REGION = 2,
  // A construct starts. The header of an if or a switch follows, and then its regions.
  SPIRV_NEST_EVENT_KIND_ENTER_CONSTRUCT = 3,
  // A construct ends. Its merge block comes next.
  SPIRV_NEST_EVENT_KIND_LEAVE_CONSTRUCT = 4,
  // A block.
  SPIRV_NEST_EVENT_KIND_BLOCK = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum SpirvNestEventKind SpirvNestEventKind;
#else
typedef uint32_t SpirvNestEventKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The part that a region plays.
enum SpirvNestRegionKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // A function's body.
  SPIRV_NEST_REGION_KIND_FUNCTION = 1,
  // An arm of an if or a switch. The header's edges say what selects it.
  SPIRV_NEST_REGION_KIND_ARM = 2,
  // A loop's body, which starts with its header.
  SPIRV_NEST_REGION_KIND_BODY = 3,
  // A loop's continuing region, which is empty in a one-block loop.
  SPIRV_NEST_REGION_KIND_CONTINUING = 4,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum SpirvNestRegionKind SpirvNestRegionKind;
#else
typedef uint32_t SpirvNestRegionKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The kinds of construct.
enum SpirvNestConstructKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // An `OpSelectionMerge` with an `OpBranchConditional`.
  SPIRV_NEST_CONSTRUCT_KIND_IF = 1,
  // An `OpSelectionMerge` with an `OpSwitch`.
  SPIRV_NEST_CONSTRUCT_KIND_SWITCH = 2,
  // An `OpLoopMerge`.
  SPIRV_NEST_CONSTRUCT_KIND_LOOP = 3,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum SpirvNestConstructKind SpirvNestConstructKind;
#else
typedef uint32_t SpirvNestConstructKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// What an edge does. Its kind is the first of these that fits.
enum SpirvNestEdgeKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // To the header of an enclosing loop.
  SPIRV_NEST_EDGE_KIND_REPEAT = 1,
  // To the continue target of an enclosing loop.
  SPIRV_NEST_EDGE_KIND_CONTINUE = 2,
  // To the merge block of an enclosing construct, or of the header that it leaves.
  SPIRV_NEST_EDGE_KIND_EXIT = 3,
  // To the start of an arm, from the header or from another arm.
  SPIRV_NEST_EDGE_KIND_ARM = 4,
  // To the next node of the same region.
  SPIRV_NEST_EDGE_KIND_NEXT = 5,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum SpirvNestEdgeKind SpirvNestEdgeKind;
#else
typedef uint32_t SpirvNestEdgeKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The bytes of a module that has been written.
typedef struct SpirvNestBytes SpirvNestBytes;

// What a check found.
typedef struct SpirvNestFindings SpirvNestFindings;

// A SPIR-V module.
typedef struct SpirvNestModule SpirvNestModule;

// A function's blocks as nested regions. Blocks that not even a merge instruction leads to are left
// out.
typedef struct SpirvNestTree SpirvNestTree;

// A form of control flow that some consumer needs: one of `SPIRV_NEST_PROFILE_*`.
typedef uint32_t SpirvNestProfile;

// One place where a module breaks a rule. Its strings are UTF-8.
typedef struct SpirvNestFinding {
  // The next in the order of the input, or null.
  const struct SpirvNestFinding *next;
  // The rule's stable name, such as "selection-exit".
  const char *rule;
  // What is wrong. The wording may change.
  const char *message;
  // What would cure it. The wording may change.
  const char *help;
  // Otherwise it is a warning.
  bool is_error;
  // The function's id, or 0 outside functions.
  uint32_t function;
  // The instruction at fault, in words from the start of the module.
  size_t offset;
  // The labels involved, the block at fault first.
  const uint32_t *blocks;
  // How many labels there are.
  size_t block_count;
  // The source file, or null.
  const char *file;
  // The line in that file.
  uint32_t line;
} SpirvNestFinding;

// A sequence of blocks and constructs.
typedef struct SpirvNestRegion {
  // The part that it plays.
  SpirvNestRegionKind kind;
  // The label of its first block, or 0 if it is empty.
  uint32_t first_block;
} SpirvNestRegion;

// An if, a switch or a loop.
typedef struct SpirvNestConstruct {
  // Which of them it is.
  SpirvNestConstructKind kind;
  // The label of the block that holds its merge instruction.
  uint32_t header;
  // The label of its merge block, whose parameters are its results.
  uint32_t merge_block;
  // The label of a loop's continue target, or 0.
  uint32_t continue_target;
  // SPIR-V's mask of selection or loop controls.
  uint32_t control;
  // The literal parameters of a loop's controls.
  const uint32_t *control_parameters;
  // How many there are.
  size_t control_parameter_count;
} SpirvNestConstruct;

// One label operand of a branch.
typedef struct SpirvNestEdge {
  // The block's next edge, or null.
  const struct SpirvNestEdge *next;
  // What it does.
  SpirvNestEdgeKind kind;
  // The label that it names.
  uint32_t target;
  // The header of the construct that it repeats, continues, exits or enters, or 0.
  uint32_t construct;
  // Whether it is a case of a switch, and not the default.
  bool is_case;
  // The bits of that case's literal.
  uint64_t literal;
  // One argument for each parameter of its target.
  const uint32_t *args;
  // How many there are.
  size_t arg_count;
} SpirvNestEdge;

// A basic block.
typedef struct SpirvNestBlock {
  // The result id of its `OpLabel`.
  uint32_t label;
  // The id of each parameter, where SPIR-V has an `OpPhi`.
  const uint32_t *params;
  // The type of each parameter.
  const uint32_t *param_types;
  // How many parameters there are.
  size_t param_count;
  // The words of its straight-line instructions, in this machine's byte order.
  const uint32_t *words;
  // How many words those are.
  size_t word_count;
  // The words of its terminator, the first of which holds their count.
  const uint32_t *terminator;
  // The condition of its branch or the selector of its switch, or 0.
  uint32_t condition;
  // Its first edge, or null. True comes before false, and a default before the cases.
  const struct SpirvNestEdge *edges;
  // Its source file in UTF-8, or null.
  const char *file;
  // The line in that file.
  uint32_t line;
} SpirvNestBlock;

// One step of a walk. Of its last three pointers, only the one that fits its kind is not null.
typedef struct SpirvNestEvent {
  // The next step, or null.
  const struct SpirvNestEvent *next;
  // What happens.
  SpirvNestEventKind kind;
  // The region that starts or ends.
  const struct SpirvNestRegion *region;
  // The construct that starts or ends.
  const struct SpirvNestConstruct *construct;
  // The block.
  const struct SpirvNestBlock *block;
} SpirvNestEvent;

// Closed regions: every exit leaves one construct, and values leave only as arguments.
#define SPIRV_NEST_PROFILE_REGIONS 1

// What naga, the shader translator of wgpu, reads correctly.
#define SPIRV_NEST_PROFILE_NAGA 2

// What MLIR's SPIR-V importer accepts.
#define SPIRV_NEST_PROFILE_MLIR 3

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Finds every fault in a module's control flow. Finding some is no failure of the call.
SpirvNestStatus spirv_nest_check(const struct SpirvNestModule *module,
                                 struct SpirvNestFindings **findings);

// As `spirv_nest_check`, with an error for each place that does not fit `profile`.
SpirvNestStatus spirv_nest_check_for(const struct SpirvNestModule *module,
                                     SpirvNestProfile profile,
                                     struct SpirvNestFindings **findings);

// Gives the first finding, or null if there is none.
SpirvNestStatus spirv_nest_findings_first(const struct SpirvNestFindings *findings,
                                          const struct SpirvNestFinding **first);

// Frees findings.
void spirv_nest_findings_free(struct SpirvNestFindings *findings);

// Reads a copy of a module, in either byte order and at any alignment.
//
// # Safety
//
// `bytes` must point to `size` readable bytes.
SpirvNestStatus spirv_nest_read(const void *bytes, size_t size, struct SpirvNestModule **module);

// Frees a module.
void spirv_nest_module_free(struct SpirvNestModule *module);

// Gives the ids of the functions that have a body, in the order of the input.
SpirvNestStatus spirv_nest_module_functions(const struct SpirvNestModule *module,
                                            const uint32_t **ids,
                                            size_t *count);

// Gives the debug name of an id as UTF-8 without a closing zero. Its length is 0 if there is none.
SpirvNestStatus spirv_nest_module_name(const struct SpirvNestModule *module,
                                       uint32_t id,
                                       const char **name,
                                       size_t *length);

// Makes a copy in which every function has valid structured control flow, whatever its graph.
SpirvNestStatus spirv_nest_restructure(const struct SpirvNestModule *module,
                                       struct SpirvNestModule **result);

// Makes a copy whose control flow has the form that `profile` asks for.
SpirvNestStatus spirv_nest_normalize(const struct SpirvNestModule *module,
                                     SpirvNestProfile profile,
                                     struct SpirvNestModule **result);

// Writes a module. One that was read comes back byte for byte.
SpirvNestStatus spirv_nest_write(const struct SpirvNestModule *module,
                                 struct SpirvNestBytes **bytes);

// Gives the data and its size in bytes. The byte order is that of the module.
SpirvNestStatus spirv_nest_bytes_get(const struct SpirvNestBytes *bytes,
                                     const uint32_t **data,
                                     size_t *size);

// Frees written bytes.
void spirv_nest_bytes_free(struct SpirvNestBytes *bytes);

// Why the last call that failed on this thread did so, in UTF-8. Never null, and good until another
// call fails on this thread.
const char *spirv_nest_message(void);

// The library's version, such as "0.1.0".
const char *spirv_nest_version(void);

// Makes the tree of the function with the id `function`.
SpirvNestStatus spirv_nest_structurize(const struct SpirvNestModule *module,
                                       uint32_t function,
                                       struct SpirvNestTree **tree);

// Gives the first step of a walk over the whole tree, in which the function's body starts.
SpirvNestStatus spirv_nest_tree_walk(const struct SpirvNestTree *tree,
                                     const struct SpirvNestEvent **first);

// Frees a tree.
void spirv_nest_tree_free(struct SpirvNestTree *tree);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SPIRV_NEST_H */
