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

// A 32-bit number that is absent, overflows, or cannot be evaluated.
#define SPIRV_NEST_UNKNOWN 4294967295

// A 64-bit size that is absent, overflows, or cannot be evaluated.
#define SPIRV_NEST_UNKNOWN_SIZE 18446744073709551615ull

// How a call ended.
enum SpirvNestStatus
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // The call succeeded.
  SPIRV_NEST_STATUS_OK = 0,
  // An argument is null.
  SPIRV_NEST_STATUS_NULL_ARGUMENT = 1,
  // An argument names no profile, or is not the kind of id that the call needs.
  SPIRV_NEST_STATUS_INVALID_ARGUMENT = 2,
  // The bytes are not a SPIR-V module, or exceed a limit.
  SPIRV_NEST_STATUS_UNREADABLE = 3,
  // The function's control flow is not structured. `spirv_nest_restructure` may fix that.
  SPIRV_NEST_STATUS_NO_TREE = 4,
  // The module cannot be rewritten or translated.
  SPIRV_NEST_STATUS_CANNOT_REWRITE = 5,
  // A bug in spirv-nest stopped the call. Every handle is still valid.
  SPIRV_NEST_STATUS_INTERNAL = 6,
  // The answer depends on an instruction whose operands this release does not know.
  SPIRV_NEST_STATUS_UNKNOWN_OPERANDS = 7,
  // The two modules differ.
  SPIRV_NEST_STATUS_DIFFERS = 8,
  // No proof was found that the two modules behave alike, though they may.
  SPIRV_NEST_STATUS_NO_PROOF = 9,
  // The module's interface is malformed, or its reflection would be over a limit.
  SPIRV_NEST_STATUS_CANNOT_REFLECT = 10,
  // The stages conflict, or one uses what a pipeline layout cannot describe.
  SPIRV_NEST_STATUS_NO_LAYOUT = 11,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum SpirvNestStatus SpirvNestStatus;
#else
typedef uint32_t SpirvNestStatus;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The kinds of type.
enum SpirvNestTypeKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Any type that is not listed, such as an acceleration structure. Its definition has its
  // operands.
  SPIRV_NEST_TYPE_KIND_OTHER = 1,
  // `OpTypeVoid`.
  SPIRV_NEST_TYPE_KIND_VOID = 2,
  // `OpTypeBool`.
  SPIRV_NEST_TYPE_KIND_BOOL = 3,
  // `OpTypeInt`.
  SPIRV_NEST_TYPE_KIND_INT = 4,
  // `OpTypeFloat`.
  SPIRV_NEST_TYPE_KIND_FLOAT = 5,
  // `OpTypeVector`.
  SPIRV_NEST_TYPE_KIND_VECTOR = 6,
  // `OpTypeMatrix`.
  SPIRV_NEST_TYPE_KIND_MATRIX = 7,
  // `OpTypeImage`.
  SPIRV_NEST_TYPE_KIND_IMAGE = 8,
  // `OpTypeSampler`.
  SPIRV_NEST_TYPE_KIND_SAMPLER = 9,
  // `OpTypeSampledImage`.
  SPIRV_NEST_TYPE_KIND_SAMPLED_IMAGE = 10,
  // `OpTypeArray`.
  SPIRV_NEST_TYPE_KIND_ARRAY = 11,
  // `OpTypeRuntimeArray`.
  SPIRV_NEST_TYPE_KIND_RUNTIME_ARRAY = 12,
  // `OpTypeStruct`.
  SPIRV_NEST_TYPE_KIND_STRUCT = 13,
  // `OpTypePointer` or `OpTypeUntypedPointerKHR`.
  SPIRV_NEST_TYPE_KIND_POINTER = 14,
  // `OpTypeFunction`.
  SPIRV_NEST_TYPE_KIND_FUNCTION = 15,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum SpirvNestTypeKind SpirvNestTypeKind;
#else
typedef uint32_t SpirvNestTypeKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The kinds of size that can depend on a specialization constant.
enum SpirvNestDependentKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // Any kind that is not listed.
  SPIRV_NEST_DEPENDENT_KIND_OTHER = 1,
  // The length of the array `ty`.
  SPIRV_NEST_DEPENDENT_KIND_ARRAY_LENGTH = 2,
  // The number of descriptors at `set` and `binding`.
  SPIRV_NEST_DEPENDENT_KIND_DESCRIPTOR_COUNT = 3,
  // The layout of the buffer at `set` and `binding`.
  SPIRV_NEST_DEPENDENT_KIND_BUFFER_SIZE = 4,
  // The layout of the push constants of `stage`.
  SPIRV_NEST_DEPENDENT_KIND_PUSH_CONSTANT_SIZE = 5,
  // The workgroup size of `stage` in `axis`.
  SPIRV_NEST_DEPENDENT_KIND_WORKGROUP_SIZE = 6,
  // The shared memory of `stage`.
  SPIRV_NEST_DEPENDENT_KIND_SHARED_MEMORY = 7,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum SpirvNestDependentKind SpirvNestDependentKind;
#else
typedef uint32_t SpirvNestDependentKind;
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

// The role of a region in its function or construct.
enum SpirvNestRegionKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // A function's body.
  SPIRV_NEST_REGION_KIND_FUNCTION = 1,
  // An arm of an if or a switch. The header's edges say what selects it. An edge from the
  // header straight to the merge block has no arm, but it can have arguments.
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

// The role of an edge in the tree. An edge has the first of these kinds that fits.
enum SpirvNestEdgeKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // To the header of an enclosing loop.
  SPIRV_NEST_EDGE_KIND_REPEAT = 1,
  // To the continue target of an enclosing loop.
  SPIRV_NEST_EDGE_KIND_CONTINUE = 2,
  // To the merge block of an enclosing construct, or of the header that the edge leaves.
  SPIRV_NEST_EDGE_KIND_EXIT = 3,
  // To the start of an arm, from the header or from another arm.
  SPIRV_NEST_EDGE_KIND_ARM = 4,
  // To the next node of the same region.
  SPIRV_NEST_EDGE_KIND_NEXT = 5,
  // The edge's source is a detached block, so it has no role in the tree.
  SPIRV_NEST_EDGE_KIND_DETACHED = 6,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum SpirvNestEdgeKind SpirvNestEdgeKind;
#else
typedef uint32_t SpirvNestEdgeKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// A kind of change that the host must know of.
enum SpirvNestHostChangeKind
#if defined(__cplusplus) || __STDC_VERSION__ >= 202311L
  : uint32_t
#endif // defined(__cplusplus) || __STDC_VERSION__ >= 202311L
 {
  // A change that only its message describes.
  SPIRV_NEST_HOST_CHANGE_KIND_OTHER = 0,
  // The combined image sampler at `original_binding` is a texture now, and its sampler is at `binding`.
  SPIRV_NEST_HOST_CHANGE_KIND_SPLIT_SAMPLER = 1,
  // The sampler that shared `original_binding` is at `binding`.
  SPIRV_NEST_HOST_CHANGE_KIND_MOVED_SAMPLER = 2,
  // The specialization constant `spec_id` can no longer be overridden, and has the value `bits`.
  SPIRV_NEST_HOST_CHANGE_KIND_FIXED_CONSTANT = 3,
  // The result is correct only if `assumption` holds.
  SPIRV_NEST_HOST_CHANGE_KIND_ASSUMED = 4,
  // `debugPrintfEXT` prints nothing.
  SPIRV_NEST_HOST_CHANGE_KIND_DROPPED_PRINTF = 5,
  // The push constants are a uniform buffer at `binding` now, with the same offsets.
  SPIRV_NEST_HOST_CHANGE_KIND_MOVED_PUSH_CONSTANTS = 6,
  // The entry point `original_name` is called `name` now.
  SPIRV_NEST_HOST_CHANGE_KIND_RENAMED_ENTRY_POINT = 7,
  // The 1D texture at `binding` is a 2D texture now, one texel high.
  SPIRV_NEST_HOST_CHANGE_KIND_PROMOTED_TEXTURE = 8,
  // The input attachment with the index `number` is a texture at `binding` now.
  SPIRV_NEST_HOST_CHANGE_KIND_FETCHED_ATTACHMENT = 9,
  // The array at `binding` is separate bindings now, each `number` after the one before.
  SPIRV_NEST_HOST_CHANGE_KIND_SPLIT_ARRAY = 10,
  // The resource at `original_binding` is for depth comparisons, and must be bound again at `binding` for other
  // samples.
  SPIRV_NEST_HOST_CHANGE_KIND_COPIED_RESOURCE = 11,
  // Each 8- or 16-bit store to the buffer at `binding` takes two atomic operations.
  SPIRV_NEST_HOST_CHANGE_KIND_ATOMIC_STORES = 12,
  // Each 8- or 16-bit integer in workgroup memory takes 4 bytes.
  SPIRV_NEST_HOST_CHANGE_KIND_WIDENED_WORKGROUP_MEMORY = 13,
  // `number` branches take two more barriers each, so that WGSL sees that they are uniform.
  SPIRV_NEST_HOST_CHANGE_KIND_ADDED_BARRIERS = 14,
};
#ifndef __cplusplus
#if __STDC_VERSION__ >= 202311L
typedef enum SpirvNestHostChangeKind SpirvNestHostChangeKind;
#else
typedef uint32_t SpirvNestHostChangeKind;
#endif // __STDC_VERSION__ >= 202311L
#endif // __cplusplus

// The bytes of a module that has been written.
typedef struct SpirvNestBytes SpirvNestBytes;

// The sum of any number of dumps of a counter buffer.
typedef struct SpirvNestCoverage SpirvNestCoverage;

// The findings of a check or a lint.
typedef struct SpirvNestFindings SpirvNestFindings;

// The descriptor sets and the push constant ranges that suit all stages of a pipeline.
typedef struct SpirvNestLayout SpirvNestLayout;

// A SPIR-V module.
typedef struct SpirvNestModule SpirvNestModule;

// Everything that a host needs to build a pipeline from a module.
typedef struct SpirvNestReflection SpirvNestReflection;

// A function's blocks as nested regions.
typedef struct SpirvNestTree SpirvNestTree;

// One translated shader, or the linked stages of a pipeline.
typedef struct SpirvNestWgsl SpirvNestWgsl;

// The map that says how to read the counter buffer of an instrumented module.
typedef struct SpirvNestCoverageMap {
  // The size of the buffer in 32-bit words, all of which must be zero at the start.
  size_t words;
  // The map as JSON, to be stored for `spirv-nest coverage` or `spirv_nest_coverage_new`.
  const char *json;
} SpirvNestCoverageMap;

// How often a block ran.
typedef struct SpirvNestRuns {
  // The number of executions, added up over all invocations.
  uint64_t count;
  // The sum of the sizes of all subgroups that ran the block; 0 if lanes were not counted.
  uint64_t lanes;
} SpirvNestRuns;

// A form of control flow that some consumer needs: one of `SPIRV_NEST_PROFILE_*`.
typedef uint32_t SpirvNestProfile;

// Whose rules of uniformity hold: one of `SPIRV_NEST_TARGET_*`.
typedef uint32_t SpirvNestTarget;

// One step in the chain of causes of a lint finding.
typedef struct SpirvNestCause {
  // The next step, or null.
  const struct SpirvNestCause *next;
  // What happens here, in UTF-8. The wording may change.
  const char *message;
  // The offset of the step's instruction, in words from the start of the module.
  size_t offset;
  // The source file, or null.
  const char *file;
  // The line in that file.
  uint32_t line;
} SpirvNestCause;

// One place where a module breaks a rule. Its strings are UTF-8.
typedef struct SpirvNestFinding {
  // The next finding in the order of the input, or null.
  const struct SpirvNestFinding *next;
  // The rule's stable name, such as "selection-exit".
  const char *rule;
  // What is wrong. The wording may change.
  const char *message;
  // Advice on how to fix the fault. The wording may change.
  const char *help;
  // True for an error, and false for a warning.
  bool is_error;
  // The function's id, or 0 outside functions.
  uint32_t function;
  // The offset of the instruction at fault, in words from the start of the module.
  size_t offset;
  // The labels involved, the block at fault first.
  const uint32_t *blocks;
  // How many labels there are.
  size_t block_count;
  // The source file, or null.
  const char *file;
  // The line in that file.
  uint32_t line;
  // For a finding of the lint, the first of its causes, which lead back to the input that
  // differs between invocations, or to the variable that is not set. Otherwise null.
  const struct SpirvNestCause *causes;
  // For a finding of the lint, what identifies it in later builds of the shader. Otherwise null.
  const char *fingerprint;
  // The offset of the cause that other findings of its rule may share, or 0.
  size_t shared_cause;
} SpirvNestFinding;

// The assumptions that the host guarantees: any combination of `SPIRV_NEST_ASSUME_*`.
typedef uint32_t SpirvNestAssumptions;

// One resource of a legalized or translated shader.
typedef struct SpirvNestBinding {
  // The next resource in order of set and binding, or null.
  const struct SpirvNestBinding *next;
  // The resource's descriptor set.
  uint32_t set;
  // The resource's binding now.
  uint32_t binding;
  // Its binding in the input. It differs from `binding` only where a change says so.
  uint32_t original_binding;
  // The id of the resource's variable, whose type tells the rest.
  uint32_t variable;
  // `uniform-buffer`, `storage-buffer`, `sampler`, `texture` or `storage-texture`.
  const char *kind;
  // The length of its array, 1 if it is not an array, and 0 if the layout decides the length.
  uint32_t count;
  // Whether it is a comparison sampler or a depth texture.
  bool compares;
  // The debug name of the resource's variable or block, or null.
  const char *name;
  // For a buffer in WGSL, the fewest bytes that may be bound: WebGPU's `minBindingSize`. Otherwise 0.
  uint64_t min_size;
  // Whether the resource's declaration allows reads.
  bool is_readable;
  // Whether the resource's declaration allows writes.
  bool is_writable;
  // The `Dim` of a texture: 0 to 2 for 1D to 3D, and 3 for a cube.
  uint32_t dim;
  // Whether it is a texture with layers.
  bool is_arrayed;
  // Whether it is a multisampled texture.
  bool is_multisampled;
  // For a `texture`: `float`, `sint`, `uint` or `depth`. Otherwise null.
  const char *sample_type;
  // The `ImageFormat` of a storage texture, and otherwise 0.
  uint32_t format;
  // For a storage texture in WGSL, WebGPU's name of its format. Otherwise null.
  const char *texel_format;
  // Whether it is a storage texture that atomics use.
  bool has_atomics;
  // Its index in the input's array, if that has been split. Otherwise 0.
  uint32_t element;
} SpirvNestBinding;

// Something that has no exact translation.
typedef struct SpirvNestObstacle {
  // The next obstacle in the order of the input, or null.
  const struct SpirvNestObstacle *next;
  // A description of the obstacle, in UTF-8. The wording may change.
  const char *cause;
  // The assumption that would remove the obstacle, or 0.
  SpirvNestAssumptions assumption;
  // When stages are linked, the index of the module that has the obstacle. Otherwise 0.
  size_t stage;
  // The offset of the obstacle's first occurrence, in words from the start of that module, or 0
  // if it has none.
  size_t offset;
  // The name of the source file of that place, or null.
  const char *file;
  // The line in that file.
  uint32_t line;
} SpirvNestObstacle;

// A bool, or a number of at most 64 bits.
typedef struct SpirvNestScalar {
  // The scalar's bits, with zeroes above its width. That is the value of a bool or an unsigned
  // integer.
  uint64_t bits;
  // The value of a signed integer.
  int64_t as_signed;
  // The value of one of IEEE 754's floats, and otherwise 0.
  double as_float;
} SpirvNestScalar;

// A constant, or the default of a specialization constant.
typedef struct SpirvNestConstant {
  // The constant's type.
  uint32_t ty;
  // Whether the constant's value can change when a pipeline is made.
  bool is_specializable;
  // The value of a scalar constant, even one that is computed from other constants. Otherwise
  // null.
  const struct SpirvNestScalar *scalar;
  // Whether the constant is a composite of zeroes or a null pointer.
  bool is_null;
  // Whether the constant is a composite whose parts are all the one constant in `parts`.
  bool is_replicated;
  // The id of each part of a composite, or null.
  const uint32_t *parts;
  // How many ids `parts` holds.
  size_t part_count;
} SpirvNestConstant;

// One operand.
typedef struct SpirvNestOperand {
  // The next operand of the instruction, or null.
  const struct SpirvNestOperand *next;
  // The operand's kind in Khronos' grammar, such as "IdRef", "LiteralString" or "StorageClass".
  const char *kind;
  // Where the operand starts among its instruction's words.
  size_t index;
  // How many words the operand has.
  size_t word_count;
  // The id, or 0 if the operand is not an id.
  uint32_t id;
  // The bits of a number of at most 64 bits, of an enumerant or of a mask. Otherwise 0.
  uint64_t number;
  // In UTF-8: a string itself, an enumerant's name, a mask as in "Lod|ConstOffset", an id as in
  // "%7", or a number's bits in decimal.
  const char *text;
} SpirvNestOperand;

// One instruction.
typedef struct SpirvNestInstruction {
  // The next instruction of the list, or null.
  const struct SpirvNestInstruction *next;
  // The opcode's number in SPIR-V.
  uint32_t opcode;
  // The opcode's name without its "Op", or null if it is unknown.
  const char *name;
  // The instruction's offset, in words from the start of the module.
  size_t offset;
  // The id that the instruction defines, or 0.
  uint32_t result;
  // The type of the instruction's result, or 0.
  uint32_t result_type;
  // All the instruction's words in this machine's byte order. The first holds the word count and
  // the opcode.
  const uint32_t *words;
  // The instruction's first operand after the result and its type, or null.
  const struct SpirvNestOperand *operands;
  // Whether the operands are followed by words that cannot be decoded, as after an unknown
  // enumerant.
  bool has_unknown_operands;
} SpirvNestInstruction;

// An execution mode.
typedef struct SpirvNestMode {
  // The next mode of the entry point, or null.
  const struct SpirvNestMode *next;
  // The mode's number in SPIR-V.
  uint32_t kind;
  // The mode's name, such as "LocalSize", or null if it is unknown.
  const char *name;
  // The mode's first operand, or null.
  const struct SpirvNestOperand *operands;
} SpirvNestMode;

// An `OpEntryPoint`.
typedef struct SpirvNestEntryPoint {
  // The next entry point in the order of the input, or null.
  const struct SpirvNestEntryPoint *next;
  // SPIR-V's number for the entry point's execution model.
  uint32_t model;
  // That model's name, such as "Fragment", or null if it is unknown.
  const char *model_name;
  // The id of the function that the entry point starts in.
  uint32_t function;
  // The name by which a pipeline chooses the entry point, in UTF-8.
  const char *name;
  // The global variables that the entry point lists.
  const uint32_t *variables;
  // How many ids `variables` holds.
  size_t variable_count;
  // The entry point's first execution mode, or null.
  const struct SpirvNestMode *modes;
} SpirvNestEntryPoint;

// A decoration of an id or of a struct's member.
typedef struct SpirvNestDecoration {
  // The next decoration of the same id, or null.
  const struct SpirvNestDecoration *next;
  // The decoration's number in SPIR-V.
  uint32_t kind;
  // The decoration's name, such as "Binding", or null if it is unknown.
  const char *name;
  // Whether the decoration decorates a member of the struct, and not the id itself.
  bool is_member;
  // The index of that member.
  uint32_t member;
  // The decoration's first operand, or null.
  const struct SpirvNestOperand *operands;
} SpirvNestDecoration;

// A type. A field that does not apply to its kind is 0 or null.
typedef struct SpirvNestType {
  // The kind of the type.
  SpirvNestTypeKind kind;
  // The width of an integer or a float, in bits.
  uint32_t width;
  // Whether an integer has a sign.
  bool is_signed;
  // The type of a component, a column, an element, a texel's component, a sampled image's image, a
  // pointee or a function's result. It is 0 for an untyped pointer.
  uint32_t element;
  // How many components, columns, members or parameters the type has.
  uint32_t count;
  // The id of the constant that is an array's length. `spirv_nest_module_constant` gives its value.
  uint32_t length;
  // SPIR-V's number for a pointer's storage class.
  uint32_t storage_class;
  // The type of each member or parameter.
  const uint32_t *members;
  // The debug name of each member of a struct in UTF-8, which is empty if it has none.
  const char *const *member_names;
  // SPIR-V's number for an image's dimensionality.
  uint32_t dim;
  // 1 if an image is used with a sampler, 2 if it is used without one, and 0 if the module does not say.
  uint32_t sampled;
  // 1 for a depth image, 0 for another, and 2 if the module does not say.
  uint32_t depth;
  // SPIR-V's number for an image's format.
  uint32_t format;
  // Whether an image has layers.
  bool is_arrayed;
  // Whether each texel of an image has several samples.
  bool is_multisampled;
} SpirvNestType;

// What a function takes and returns.
typedef struct SpirvNestSignature {
  // The type that it returns.
  uint32_t return_type;
  // The id of each parameter. Null for a function without a body.
  const uint32_t *params;
  // The type of each parameter.
  const uint32_t *param_types;
  // How many parameters there are.
  size_t param_count;
} SpirvNestSignature;

// The value of a specialization constant that is chosen by its name or by its `SpecId`.
typedef struct SpirvNestNamedSetting {
  // The constant's debug name in UTF-8, or null to choose it by `spec_id`.
  const char *name;
  // The constant's `SpecId`. One that the module lacks is ignored, as in Vulkan.
  uint32_t spec_id;
  // The bits of the value, as in a `SpirvNestSetting`.
  uint64_t bits;
} SpirvNestNamedSetting;

// A member of a struct.
typedef struct SpirvNestMember {
  // The next member of the struct, or null.
  const struct SpirvNestMember *next;
  // The member's debug name, or null.
  const char *name;
  // The member's type.
  const struct SpirvNestLaidOutType *ty;
  // The member's distance from the start of the struct in bytes, or `SPIRV_NEST_UNKNOWN`.
  uint32_t offset;
  // The member's size in bytes, or `SPIRV_NEST_UNKNOWN_SIZE`.
  uint64_t size;
  // For a matrix or an array of matrices, the bytes from one column or row to the next. Otherwise 0.
  uint32_t matrix_stride;
  // Whether a matrix in the member is stored row by row.
  bool is_row_major;
} SpirvNestMember;

// The shape and the texels of an image.
typedef struct SpirvNestImage {
  // SPIR-V's number for the image's dimensionality.
  uint32_t dim;
  // SPIR-V's number for the image's format.
  uint32_t format;
  // "float", "sint" or "uint".
  const char *sample_type;
  // Whether the image has layers.
  bool is_arrayed;
  // Whether each texel has several samples.
  bool is_multisampled;
  // Whether the image is declared as a depth image.
  bool is_depth;
  // Whether the image is declared for use without a sampler.
  bool is_storage;
} SpirvNestImage;

// A type with its explicit layout. Types are shared, and can form a cycle through a pointer. A
// field that does not apply to its kind is 0 or null.
typedef struct SpirvNestLaidOutType {
  // The type's result id.
  uint32_t id;
  // The kind of the type.
  SpirvNestTypeKind kind;
  // The type's debug name, or null.
  const char *name;
  // A short spelling, such as `vec3<f32>` or `Light[4]`.
  const char *spelling;
  // The type's size in a buffer in bytes, or `SPIRV_NEST_UNKNOWN_SIZE`. A matrix has a size only
  // as a member.
  uint64_t size;
  // The width of an integer or a float, in bits.
  uint32_t width;
  // Whether an integer has a sign.
  bool is_signed;
  // The type of a component, a column, an element or a pointee.
  const struct SpirvNestLaidOutType *element;
  // How many components, columns or elements the type has: 0 for a runtime array, or
  // `SPIRV_NEST_UNKNOWN_SIZE`.
  uint64_t length;
  // The bytes from one element to the next, in an array or behind a pointer, or 0.
  uint32_t array_stride;
  // The first member of a struct.
  const struct SpirvNestMember *members;
  // The shape and the texels of an image or a sampled image.
  const struct SpirvNestImage *image;
} SpirvNestLaidOutType;

// What code may do with a resource: any of `SPIRV_NEST_ACCESS_*`.
typedef uint32_t SpirvNestAccess;

// A variable that the host binds through a descriptor set.
typedef struct SpirvNestDescriptor {
  // The next descriptor in order of set and binding, or null.
  const struct SpirvNestDescriptor *next;
  // The binding's descriptor set.
  uint32_t set;
  // The binding's number in the set.
  uint32_t binding;
  // The id of the binding's variable.
  uint32_t variable;
  // The debug name of the binding's variable or its block, or null.
  const char *name;
  // The binding's `VkDescriptorType`.
  uint32_t descriptor_type;
  // That type's name, such as "uniform-buffer".
  const char *descriptor_type_name;
  // How many descriptors the binding holds: 0 if the layout decides that, or
  // `SPIRV_NEST_UNKNOWN`.
  uint32_t count;
  // Whether the binding is an array, which may have one element.
  bool is_array;
  // The type of one descriptor.
  const struct SpirvNestLaidOutType *ty;
  // The bytes of a buffer up to the end of its last fixed-size member, or `SPIRV_NEST_UNKNOWN_SIZE`.
  uint64_t size;
  // Where a buffer's runtime array starts, or 0. With `n` elements, the buffer takes
  // `runtime_offset + n * runtime_stride` bytes.
  uint32_t runtime_offset;
  // The bytes from one element of a buffer's runtime array to the next, or 0 if it has none.
  uint32_t runtime_stride;
  // The shape and the texels of an image or a texel buffer, or null.
  const struct SpirvNestImage *image;
  // The index of an input attachment, or `SPIRV_NEST_UNKNOWN`.
  uint32_t input_attachment_index;
  // The variable that holds the counter of an HLSL append or consume buffer, or 0.
  uint32_t counter;
  // Whether the binding's declaration allows reads.
  bool is_readable;
  // Whether the binding's descriptor type and its declaration allow writes.
  bool is_writable;
  // Whether the entry point statically uses the binding.
  bool is_used;
  // What the entry point may do with the binding.
  SpirvNestAccess access;
} SpirvNestDescriptor;

// A resource that no descriptor set can hold.
typedef struct SpirvNestUnbound {
  // The next unbound resource, or null.
  const struct SpirvNestUnbound *next;
  // The id of the resource's variable.
  uint32_t variable;
  // The resource's debug name, or null.
  const char *name;
  // Whether the entry point statically uses the resource.
  bool is_used;
} SpirvNestUnbound;

// An image and a sampler that are used together. For a combined image sampler, both are the same.
typedef struct SpirvNestSampling {
  // The next pair, or null.
  const struct SpirvNestSampling *next;
  // The variable of the image.
  uint32_t image;
  // The variable of the sampler.
  uint32_t sampler;
  // Whether depths are compared.
  bool is_comparison;
} SpirvNestSampling;

// A block of push constants.
typedef struct SpirvNestPushConstants {
  // The id of the block's variable.
  uint32_t variable;
  // The debug name of the block's variable or its block, or null.
  const char *name;
  // The block's struct.
  const struct SpirvNestLaidOutType *ty;
  // The lowest offset of a member.
  uint32_t offset;
  // The bytes from offset 0 to the end of the last member, or `SPIRV_NEST_UNKNOWN_SIZE`.
  uint64_t size;
  // Whether the entry point statically uses the block.
  bool is_used;
  // The first byte that the entry point can read.
  uint64_t used_offset;
  // How many bytes from there it can read, or `SPIRV_NEST_UNKNOWN_SIZE`.
  uint64_t used_size;
} SpirvNestPushConstants;

// An input or an output: a variable, or one member of a block.
typedef struct SpirvNestVarying {
  // The next input or output, or null.
  const struct SpirvNestVarying *next;
  // The id of the variable.
  uint32_t variable;
  // The position of the member in its block, or `SPIRV_NEST_UNKNOWN` for a whole variable.
  uint32_t member;
  // The debug name of the variable or member, or null.
  const char *name;
  // The HLSL semantic of the variable or member, or null.
  const char *semantic;
  // The type of the value for one vertex or primitive.
  const struct SpirvNestLaidOutType *ty;
  // Whether the variable is an array with one value for each vertex or primitive.
  bool is_arrayed;
  // The length of that array, as in a `SpirvNestLaidOutType`.
  uint64_t length;
  // SPIR-V's number for its built-in, or `SPIRV_NEST_UNKNOWN` if it is not a built-in.
  uint32_t built_in;
  // The first location that the value takes, or `SPIRV_NEST_UNKNOWN`.
  uint32_t location;
  // How many locations the value takes, or `SPIRV_NEST_UNKNOWN`.
  uint32_t location_count;
  // The first component that the value takes in each location.
  uint32_t component;
  // For an output, which source of dual-source blending it is.
  uint32_t blend_index;
  // "smooth", "no-perspective", "flat" or "per-vertex".
  const char *interpolation;
  // "center", "centroid" or "sample".
  const char *sample_point;
  // Whether there is one value for a whole patch.
  bool is_patch;
  // Whether there is one value for each primitive of a mesh.
  bool is_per_primitive;
  // Whether the variable or member is declared `Invariant`.
  bool is_invariant;
  // Whether the entry point statically uses the variable.
  bool is_used;
} SpirvNestVarying;

// The interface of one entry point.
typedef struct SpirvNestStage {
  // The next entry point in the order of the input, or null.
  const struct SpirvNestStage *next;
  // The name by which a pipeline chooses the entry point.
  const char *name;
  // SPIR-V's number for the entry point's execution model.
  uint32_t model;
  // The entry point's `VkShaderStageFlagBits`, or 0 if Vulkan has no such stage.
  uint32_t stage;
  // The first of all the module's bindings, by set and binding, or null.
  const struct SpirvNestDescriptor *descriptors;
  // The first resource that lacks a binding or a descriptor type, or null.
  const struct SpirvNestUnbound *unbound;
  // The first pair of an image and a sampler that the entry point uses together, or null.
  const struct SpirvNestSampling *samplings;
  // The entry point's push constants, or null.
  const struct SpirvNestPushConstants *push_constants;
  // The struct that the entry point reads from a shader binding table, or null.
  const struct SpirvNestLaidOutType *shader_record;
  // The entry point's first input, or null. They are sorted by location, and the built-ins come
  // last.
  const struct SpirvNestVarying *inputs;
  // The entry point's first output, or null.
  const struct SpirvNestVarying *outputs;
  // The entry point's workgroup size in x, y and z. Each is 0 if it has none, and may be
  // `SPIRV_NEST_UNKNOWN`.
  uint32_t workgroup_size[3];
  // The bytes of shared memory that the entry point uses, or `SPIRV_NEST_UNKNOWN_SIZE`.
  uint64_t shared_memory;
} SpirvNestStage;

// A size that is computed from a specialization constant. A field that does not apply to its kind
// is 0 or null.
typedef struct SpirvNestDependent {
  // The next dependent of the constant, or null.
  const struct SpirvNestDependent *next;
  // Which size it is.
  SpirvNestDependentKind kind;
  // An array type.
  const struct SpirvNestLaidOutType *ty;
  // A descriptor set.
  uint32_t set;
  // A binding in that set.
  uint32_t binding;
  // The position of an entry point in the list of stages.
  size_t stage;
  // 0, 1 or 2, for x, y or z.
  size_t axis;
} SpirvNestDependent;

// A constant that the host can set when it makes a pipeline.
typedef struct SpirvNestSpecConstant {
  // The next constant in order of `SpecId`, or null.
  const struct SpirvNestSpecConstant *next;
  // The number by which the host sets the constant.
  uint32_t spec_id;
  // The constant's result id.
  uint32_t id;
  // The constant's debug name, or null.
  const char *name;
  // The constant's type.
  const struct SpirvNestLaidOutType *ty;
  // The bytes that the constant takes in a `VkSpecializationInfo`, or `SPIRV_NEST_UNKNOWN`.
  uint32_t size;
  // The constant's value if the host sets nothing. Null unless it is a bool or a number of at
  // most 64 bits.
  const struct SpirvNestScalar *default_value;
  // The constant's value in this reflection, or null.
  const struct SpirvNestScalar *value;
  // The first size that is computed from the constant, or null.
  const struct SpirvNestDependent *dependents;
} SpirvNestSpecConstant;

// Entry points that a pipeline uses.
typedef struct SpirvNestStageChoice {
  // The reflection of their module.
  const struct SpirvNestReflection *reflection;
  // Their name in UTF-8, or null for all entry points of the module.
  const char *name;
} SpirvNestStageChoice;

// A `VkDescriptorSetLayoutBinding` with its set, and with what WebGPU needs besides.
typedef struct SpirvNestLayoutBinding {
  // The next binding in order of set and binding, or null.
  const struct SpirvNestLayoutBinding *next;
  // The binding's descriptor set.
  uint32_t set;
  // The binding's number in the set.
  uint32_t binding;
  // The first name that a stage has for the binding, or null.
  const char *name;
  // The binding's `VkDescriptorType`.
  uint32_t descriptor_type;
  // The largest count of any stage, or 0 if one has a runtime array, whose count the host chooses.
  uint32_t count;
  // The `VkShaderStageFlags` of the stages that need the binding.
  uint32_t stages;
  // What any stage may do with the binding.
  SpirvNestAccess access;
  // Whether any declaration allows reads.
  bool is_readable;
  // Whether any declaration allows writes.
  bool is_writable;
  // The largest size of a buffer, or `SPIRV_NEST_UNKNOWN_SIZE`.
  uint64_t size;
  // The shape and the texels of an image. Null also if declarations differ in those.
  const struct SpirvNestImage *image;
} SpirvNestLayoutBinding;

// A `VkPushConstantRange`. No stage is in two of them.
typedef struct SpirvNestPushRange {
  // The next range in order of offset, or null.
  const struct SpirvNestPushRange *next;
  // The `VkShaderStageFlags` of the stages that read the range.
  uint32_t stages;
  // The range's start, in bytes.
  uint32_t offset;
  // The range's length, in bytes.
  uint32_t size;
} SpirvNestPushRange;

// A warning to show to the user.
typedef struct SpirvNestWarning {
  // The next warning in the order of the input, or null.
  const struct SpirvNestWarning *next;
  // The offset that the warning is about, in words from the start of the input that was read or
  // rewritten.
  size_t offset;
  // The text of the warning, in UTF-8. The wording may change.
  const char *message;
} SpirvNestWarning;

// What a rewrite did to one function.
typedef struct SpirvNestChange {
  // The change to the next function that changed, or null.
  const struct SpirvNestChange *next;
  // The function's id.
  uint32_t function;
  // How many blocks are new.
  size_t blocks_added;
  // How many selectors are new: integers that say at run time where control goes next.
  size_t selectors_added;
  // How many phis are new.
  size_t phis_added;
  // How many Function variables were added instead of phis.
  size_t variables_added;
  // A warning for each subgroup operation, barrier or derivative that the rewrite had to place
  // inside a loop or after it. Null if there is none.
  const struct SpirvNestWarning *warnings;
} SpirvNestChange;

// The value of one specialization constant.
typedef struct SpirvNestSetting {
  // The constant's `SpecId`.
  uint32_t spec_id;
  // The bits of the value. Bits beyond the width of the constant's type are ignored. A bool is
  // true unless all bits are zero.
  uint64_t bits;
} SpirvNestSetting;

// A sequence of blocks and constructs.
typedef struct SpirvNestRegion {
  // The region's role.
  SpirvNestRegionKind kind;
  // The label of the region's first block, or 0 if it is empty.
  uint32_t first_block;
} SpirvNestRegion;

// An if, a switch or a loop.
typedef struct SpirvNestConstruct {
  // The kind of the construct.
  SpirvNestConstructKind kind;
  // The label of the block that holds the construct's merge instruction.
  uint32_t header;
  // The label of the construct's merge block, whose parameters are its results.
  uint32_t merge_block;
  // The label of a loop's continue target, or 0.
  uint32_t continue_target;
  // SPIR-V's mask of selection or loop controls.
  uint32_t control;
  // The literal parameters of a loop's controls.
  const uint32_t *control_parameters;
  // How many numbers `control_parameters` holds.
  size_t control_parameter_count;
} SpirvNestConstruct;

// One label operand of a branch.
typedef struct SpirvNestEdge {
  // The block's next edge, or null.
  const struct SpirvNestEdge *next;
  // The edge's role in the tree.
  SpirvNestEdgeKind kind;
  // The label that the edge names.
  uint32_t target;
  // The header of the construct that the edge repeats, continues, exits or enters, or 0.
  uint32_t construct;
  // Whether the edge is a case of a switch, and not the default.
  bool is_case;
  // The bits of that case's literal.
  uint64_t literal;
  // One argument for each parameter of the edge's target.
  const uint32_t *args;
  // How many ids `args` holds.
  size_t arg_count;
} SpirvNestEdge;

// A basic block.
typedef struct SpirvNestBlock {
  // The result id of the block's `OpLabel`.
  uint32_t label;
  // The id of each parameter, where SPIR-V has an `OpPhi`.
  const uint32_t *params;
  // The type of each parameter.
  const uint32_t *param_types;
  // How many parameters there are.
  size_t param_count;
  // The words of the block's straight-line instructions, in this machine's byte order.
  const uint32_t *words;
  // How many words `words` holds.
  size_t word_count;
  // The words of the block's terminator, the first of which holds their count.
  const uint32_t *terminator;
  // The condition of the block's branch or the selector of its switch, or 0.
  uint32_t condition;
  // The block's first edge, or null. True comes before false, and a default before the cases.
  const struct SpirvNestEdge *edges;
  // The block's source file in UTF-8, or null.
  const char *file;
  // The line in that file.
  uint32_t line;
  // Where the block's `OpLabel` starts, in words from the start of the module.
  size_t offset;
  // Where the block's terminator starts.
  size_t terminator_offset;
} SpirvNestBlock;

// One step of a walk. Of `region`, `construct` and `block`, only the one that applies to its kind
// is not null.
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

// The values that leave a construct or one of its regions without being an argument.
typedef struct SpirvNestEscapes {
  // The ids that are defined in the construct's regions and used outside them, ascending.
  const uint32_t *escaping;
  // How many ids `escaping` holds.
  size_t escaping_count;
  // The ids that are defined in one of the construct's regions and used in another, ascending.
  const uint32_t *crossing;
  // How many ids `crossing` holds.
  size_t crossing_count;
} SpirvNestEscapes;

// The kind of WGSL to write: one of `SPIRV_NEST_WGSL_FOR_*`.
typedef uint32_t SpirvNestWgslTarget;

// A group and a binding.
typedef struct SpirvNestSlot {
  // The group, which Vulkan calls a descriptor set.
  uint32_t set;
  // The binding in that group.
  uint32_t binding;
} SpirvNestSlot;

// The format of a storage image that declares none.
typedef struct SpirvNestImageFormat {
  // Where the image is bound.
  struct SpirvNestSlot slot;
  // WebGPU's name of the format, such as `rgba8unorm`.
  const char *name;
} SpirvNestImageFormat;

// What a host can ask of a translation. Start from `spirv_nest_wgsl_default_options`.
typedef struct SpirvNestWgslOptions {
  // The default is standard WGSL.
  SpirvNestWgslTarget target;
  // A sampler that must move goes to its binding plus this. The default is 500.
  uint32_t sampler_offset;
  // What the host promises. The default is nothing.
  SpirvNestAssumptions assumptions;
  // Where the uniform buffer goes that push constants become. If it is null, that is group 0, binding 999
  // for WebGPU, and they stay immediates for wgpu.
  const struct SpirvNestSlot *push_constants;
  // The name of the one entry point to translate in UTF-8, or null for all of them.
  const char *entry_point;
  // The specialization constants to fix. One that a module lacks is ignored.
  const struct SpirvNestSetting *settings;
  // How many settings there are.
  size_t setting_count;
  // Element `i` of an array of resources that is split goes to the array's binding plus `i` times this. The
  // default is 20.
  uint32_t array_stride;
  // The formats of the storage images that declare none.
  const struct SpirvNestImageFormat *image_formats;
  // How many formats there are.
  size_t image_format_count;
} SpirvNestWgslOptions;

// An input or an output at one location.
typedef struct SpirvNestWgslVarying {
  // The next one, or null.
  const struct SpirvNestWgslVarying *next;
  // Its `@location`.
  uint32_t location;
  // The type of its components: `f32`, `f16`, `i32` or `u32`.
  const char *scalar;
  // How many components it has, from 1 to 4.
  uint32_t components;
  // The arguments of its `@interpolate`, such as `flat`. It is empty for the default.
  const char *interpolation;
  // Its `@blend_src`, or 0 if it has none.
  uint32_t blend_source;
} SpirvNestWgslVarying;

// An entry point of a translated shader.
typedef struct SpirvNestWgslEntryPoint {
  // The next entry point, or null.
  const struct SpirvNestWgslEntryPoint *next;
  // Its name in the text.
  const char *name;
  // Its `ExecutionModel`: 0 for a vertex, 4 for a fragment and 5 for a compute shader.
  uint32_t model;
  // The resources that it uses, ascending.
  const struct SpirvNestSlot *slots;
  // How many slots there are.
  size_t slot_count;
  // The inputs that it reads, by location. Built-ins are not among them.
  const struct SpirvNestWgslVarying *inputs;
  // Its outputs, by location. Built-ins are not among them.
  const struct SpirvNestWgslVarying *outputs;
} SpirvNestWgslEntryPoint;

// A change that the host must know of. A field that its kind does not mention is null or zero.
typedef struct SpirvNestHostChange {
  // The next change, or null.
  const struct SpirvNestHostChange *next;
  // What has changed.
  SpirvNestHostChangeKind kind;
  // The change in words, in UTF-8. The wording may change.
  const char *message;
  // The group of `binding`.
  uint32_t set;
  // A binding in the text.
  uint32_t binding;
  // A binding in the input.
  uint32_t original_binding;
  // A `SpecId`.
  uint32_t spec_id;
  // The bits of a value.
  uint64_t bits;
  // One assumption.
  SpirvNestAssumptions assumption;
  // A name in the text.
  const char *name;
  // A name in the input.
  const char *original_name;
  // An index, a stride or a count.
  uint32_t number;
} SpirvNestHostChange;

// A specialization constant that has become an `override`.
typedef struct SpirvNestOverride {
  // The next override, or null.
  const struct SpirvNestOverride *next;
  // Its `@id`, by which a pipeline sets it.
  uint32_t spec_id;
  // Its name in the text.
  const char *name;
  // Its type in WGSL, such as `u32`.
  const char *ty;
  // Its value if the pipeline sets none.
  const struct SpirvNestScalar *default_value;
} SpirvNestOverride;

// A limit that the device must be requested with.
typedef struct SpirvNestLimit {
  // The next limit, or null.
  const struct SpirvNestLimit *next;
  // Its name in WebGPU, such as `maxBindGroups`.
  const char *name;
  // The value that the shader needs. Overrides count with their defaults.
  uint64_t value;
} SpirvNestLimit;

// A translated shader, with all that a host needs to build its pipeline. A list that is empty is null.
typedef struct SpirvNestWgslShader {
  // The next of the linked stages, or null.
  const struct SpirvNestWgslShader *next;
  // The text, which ends in a zero.
  const char *source;
  // Its bytes, without that zero.
  size_t source_length;
  // The entry points of the text, in the order of the input.
  const struct SpirvNestWgslEntryPoint *entry_points;
  // The resources that the text declares, by group and binding.
  const struct SpirvNestBinding *bindings;
  // Every change that the host must know of.
  const struct SpirvNestHostChange *changes;
  // The specialization constants that a pipeline can still set, by id.
  const struct SpirvNestOverride *overrides;
  // The features that the device needs, such as `shader-f16`.
  const char *const *features;
  // How many features there are.
  size_t feature_count;
  // The limits that must be above WebGPU's defaults.
  const struct SpirvNestLimit *limits;
  // The bytes of immediates that the pipeline layout needs.
  uint32_t immediate_size;
  // The SPIR-V from which the text was printed. Its reflection has the members of each buffer.
  const struct SpirvNestModule *module;
} SpirvNestWgslShader;

// What can really go wrong under Vulkan.
#define SPIRV_NEST_TARGET_VULKAN 1

// What Chrome refuses in the WGSL that naga writes.
#define SPIRV_NEST_TARGET_WEBGPU 2

// No points are drawn.
#define SPIRV_NEST_ASSUME_NO_POINTS 1

// Every draw starts at vertex 0 and instance 0.
#define SPIRV_NEST_ASSUME_ZERO_BASE 2

// Nothing relies on `precise`, on float controls, or on invariant outputs other than the position.
#define SPIRV_NEST_ASSUME_IMPRECISE 4

// Each subpass is a render pass of its own, and input attachments are bound as textures.
#define SPIRV_NEST_ASSUME_SEPARATE_PASSES 8

// Closed regions: every exit leaves one construct, and values leave only as arguments.
#define SPIRV_NEST_PROFILE_REGIONS 1

// What naga, the shader translator of wgpu, reads correctly.
#define SPIRV_NEST_PROFILE_NAGA 2

// What MLIR's SPIR-V importer accepts.
#define SPIRV_NEST_PROFILE_MLIR 3

// The code reads the contents.
#define SPIRV_NEST_ACCESS_READ 1

// The code writes the contents.
#define SPIRV_NEST_ACCESS_WRITE 2

// The code has an atomic operation on the contents.
#define SPIRV_NEST_ACCESS_ATOMIC 4

// The code samples without comparing depths.
#define SPIRV_NEST_ACCESS_SAMPLE 8

// The code compares depths.
#define SPIRV_NEST_ACCESS_COMPARE 16

// Standard WGSL, which every browser takes. So does wgpu, unless the shader uses subgroups.
#define SPIRV_NEST_WGSL_FOR_WEBGPU 1

// WGSL with naga's extensions, for wgpu on a native device.
#define SPIRV_NEST_WGSL_FOR_WGPU 2

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Like `spirv_nest_bound_loops_with_budget`, with a budget of 1,048,576 or `limit`, whichever is
// larger.
SpirvNestStatus spirv_nest_bound_loops(const struct SpirvNestModule *module,
                                       uint32_t limit,
                                       struct SpirvNestModule **result);

// Makes a copy in which each loop ends when its header has run `limit` times since the loop was entered,
// or `budget` times in the whole invocation. A loop that is proved to stay within both is left alone. The
// copy has a warning for each loop that has changed. A recursive module is refused.
SpirvNestStatus spirv_nest_bound_loops_with_budget(const struct SpirvNestModule *module,
                                                   uint32_t limit,
                                                   uint32_t budget,
                                                   struct SpirvNestModule **result);

// Makes a copy that counts its blocks and branches in a storage buffer at a free set and binding.
// `spirv_nest_module_features` gives the device features that the copy needs.
SpirvNestStatus spirv_nest_instrument(const struct SpirvNestModule *module,
                                      uint32_t set,
                                      uint32_t binding,
                                      bool lanes,
                                      struct SpirvNestModule **result);

// Gives the map of a module that `spirv_nest_instrument` has made.
SpirvNestStatus spirv_nest_module_coverage_map(const struct SpirvNestModule *module,
                                               const struct SpirvNestCoverageMap **map);

// Starts a sum with nothing counted. `module` must be the one that the map was made for, before or
// after it was instrumented.
//
// # Safety
//
// `map_json` must be null or a string.
SpirvNestStatus spirv_nest_coverage_new(const struct SpirvNestModule *module,
                                        const char *map_json,
                                        struct SpirvNestCoverage **coverage);

// Adds a dump: the contents of the buffer after some work. Nothing else may use `coverage` during
// the call.
//
// # Safety
//
// `dump` must be null or point to `size` bytes.
SpirvNestStatus spirv_nest_coverage_add(struct SpirvNestCoverage *coverage,
                                        const void *dump,
                                        size_t size);

// Gives the runs of the block with this label. They are zero for one that cannot run, and for a null
// `coverage`.
struct SpirvNestRuns spirv_nest_coverage_block(const struct SpirvNestCoverage *coverage,
                                               uint32_t label);

// Frees a sum. Null is ignored.
void spirv_nest_coverage_free(struct SpirvNestCoverage *coverage);

// Finds every fault in a module's control flow. The call succeeds even if there are findings.
SpirvNestStatus spirv_nest_check(const struct SpirvNestModule *module,
                                 struct SpirvNestFindings **findings);

// Like `spirv_nest_check`, but also gives an error for each place that `profile` rules out.
SpirvNestStatus spirv_nest_check_for(const struct SpirvNestModule *module,
                                     SpirvNestProfile profile,
                                     struct SpirvNestFindings **findings);

// Finds derivatives, barriers and descriptor indexes that diverge, and uninitialized reads. Each is a
// warning, and those that a comment in the embedded source allows are left out. It fails if a
// function that had to be searched has no tree; `spirv_nest_restructure` gives it one.
SpirvNestStatus spirv_nest_lint(const struct SpirvNestModule *module,
                                SpirvNestTarget target,
                                struct SpirvNestFindings **findings);

// Gives the first finding, or null if there is none.
SpirvNestStatus spirv_nest_findings_first(const struct SpirvNestFindings *findings,
                                          const struct SpirvNestFinding **first);

// Frees findings.
void spirv_nest_findings_free(struct SpirvNestFindings *findings);

// Makes a copy that wgpu accepts. A sampler that must move goes to its binding plus
// `sampler_offset`, for which 500 is usual. The copy has a warning for each change that the host
// must know of. If the call fails, the message has a line for each obstacle, and
// `spirv_nest_obstacles` gives them as records.
SpirvNestStatus spirv_nest_legalize(const struct SpirvNestModule *module,
                                    uint32_t sampler_offset,
                                    SpirvNestAssumptions assumptions,
                                    struct SpirvNestModule **result);

// Gives the first resource of a module that `spirv_nest_legalize` has made, or null.
SpirvNestStatus spirv_nest_module_bindings(const struct SpirvNestModule *module,
                                           const struct SpirvNestBinding **first);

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

// Gives the debug name of an id as UTF-8, without a terminating zero. The length is 0 if the id
// has no name.
SpirvNestStatus spirv_nest_module_name(const struct SpirvNestModule *module,
                                       uint32_t id,
                                       const char **name,
                                       size_t *length);

// Makes a copy in which every function has valid structured control flow, whatever its graph.
// `spirv_nest_module_changes` gives the copy's report, which may hold warnings.
SpirvNestStatus spirv_nest_restructure(const struct SpirvNestModule *module,
                                       struct SpirvNestModule **result);

// Makes a copy whose control flow has the form that `profile` asks for.
SpirvNestStatus spirv_nest_normalize(const struct SpirvNestModule *module,
                                     SpirvNestProfile profile,
                                     struct SpirvNestModule **result);

// Succeeds if `after` is proved to run the same instructions as `before`, in the same order and on
// the same values, on every path. Otherwise the message has the difference and a path to it.
SpirvNestStatus spirv_nest_verify(const struct SpirvNestModule *before,
                                  const struct SpirvNestModule *after);

// Writes a module. One that was read comes back byte for byte.
SpirvNestStatus spirv_nest_write(const struct SpirvNestModule *module,
                                 struct SpirvNestBytes **bytes);

// Gives the data and its size in bytes. The byte order is that of the module.
SpirvNestStatus spirv_nest_bytes_get(const struct SpirvNestBytes *bytes,
                                     const uint32_t **data,
                                     size_t *size);

// Frees written bytes.
void spirv_nest_bytes_free(struct SpirvNestBytes *bytes);

// Makes a copy with `NonUniform` on each operand that needs it, and with the capabilities for
// that. `spirv_nest_module_features` gives the device features that the copy needs.
SpirvNestStatus spirv_nest_mark_nonuniform(const struct SpirvNestModule *module,
                                           struct SpirvNestModule **result);

// Gives the names of the Vulkan features that `module` needs because of the pass that made it. A
// null pointer ends the array.
SpirvNestStatus spirv_nest_module_features(const struct SpirvNestModule *module,
                                           const char *const **names);

// The first obstacle of the last call that failed on this thread, or null if that call failed for
// another reason. It stays valid until another call fails on this thread.
const struct SpirvNestObstacle *spirv_nest_obstacles(void);

// Gives the value of the constant or specialization constant `id`.
SpirvNestStatus spirv_nest_module_constant(const struct SpirvNestModule *module,
                                           uint32_t id,
                                           const struct SpirvNestConstant **constant);

// Gives the first of the instructions before the module's first function, or null: capabilities,
// extensions, names, decorations, types, constants and variables.
SpirvNestStatus spirv_nest_module_globals(const struct SpirvNestModule *module,
                                          const struct SpirvNestInstruction **first);

// Gives the instruction that defines `id`, or null if no known one does.
SpirvNestStatus spirv_nest_module_definition(const struct SpirvNestModule *module,
                                             uint32_t id,
                                             const struct SpirvNestInstruction **definition);

// Gives the list of the straight-line instructions of the block `label`, followed by its
// terminator. Phis and the merge instruction are left out, since the tree has them.
SpirvNestStatus spirv_nest_module_instructions(const struct SpirvNestModule *module,
                                               uint32_t label,
                                               const struct SpirvNestInstruction **first);

// Gives the first entry point, or null.
SpirvNestStatus spirv_nest_module_entry_points(const struct SpirvNestModule *module,
                                               const struct SpirvNestEntryPoint **first);

// Gives the first decoration of `id`, or null. The list includes those that come through a group.
// The decorations of a struct's members follow the struct's own.
SpirvNestStatus spirv_nest_module_decorations(const struct SpirvNestModule *module,
                                              uint32_t id,
                                              const struct SpirvNestDecoration **first);

// Gives what `spirv-nest show` prints for the function with the id `function`, or with 0 for the whole
// module, in UTF-8. A function without a tree is a flat list of blocks. The form may change.
SpirvNestStatus spirv_nest_module_text(const struct SpirvNestModule *module,
                                       uint32_t function,
                                       const char **text);

// Describes the type `id`. The type of a value is the `result_type` of its definition.
SpirvNestStatus spirv_nest_module_type(const struct SpirvNestModule *module,
                                       uint32_t id,
                                       const struct SpirvNestType **ty);

// Gives the signature of the function with the id `function`, which need not have a body.
SpirvNestStatus spirv_nest_module_signature(const struct SpirvNestModule *module,
                                            uint32_t function,
                                            const struct SpirvNestSignature **signature);

// Reflects a module, with `count` of its specialization constants set and the others at their defaults.
//
// # Safety
//
// `settings` must point to `count` settings, unless `count` is 0. Each name must be null or a
// string.
SpirvNestStatus spirv_nest_reflect(const struct SpirvNestModule *module,
                                   const struct SpirvNestNamedSetting *settings,
                                   size_t count,
                                   struct SpirvNestReflection **reflection);

// Gives the first entry point, or null.
SpirvNestStatus spirv_nest_reflection_stages(const struct SpirvNestReflection *reflection,
                                             const struct SpirvNestStage **first);

// Gives the specialization constant with the lowest `SpecId`, or null.
SpirvNestStatus spirv_nest_reflection_constants(const struct SpirvNestReflection *reflection,
                                                const struct SpirvNestSpecConstant **first);

// Frees a reflection.
void spirv_nest_reflection_free(struct SpirvNestReflection *reflection);

// Merges the resources that the chosen entry points use. If `keeps_unused` is true, the layout
// also has those that they only declare.
//
// # Safety
//
// `choices` must point to `count` choices, unless `count` is 0. Each pointer in them must be null
// or valid.
SpirvNestStatus spirv_nest_merge_stages(const struct SpirvNestStageChoice *choices,
                                        size_t count,
                                        bool keeps_unused,
                                        struct SpirvNestLayout **layout);

// Gives the first binding, or null.
SpirvNestStatus spirv_nest_layout_bindings(const struct SpirvNestLayout *layout,
                                           const struct SpirvNestLayoutBinding **first);

// Gives the first range of push constants, or null.
SpirvNestStatus spirv_nest_layout_push_ranges(const struct SpirvNestLayout *layout,
                                              const struct SpirvNestPushRange **first);

// Frees a layout.
void spirv_nest_layout_free(struct SpirvNestLayout *layout);

// Gives the first warning of `module`, or null. The reader warns of each irregularity that it
// accepts, such as a module that was truncated between two instructions. The result of a rewrite
// has a warning for each lint finding that its input lacks.
SpirvNestStatus spirv_nest_module_warnings(const struct SpirvNestModule *module,
                                           const struct SpirvNestWarning **first);

// Gives the first change of the rewrite that made `module`. It is null if the rewrite changed
// nothing, and for a module that was read.
SpirvNestStatus spirv_nest_module_changes(const struct SpirvNestModule *module,
                                          const struct SpirvNestChange **first);

// Makes a copy with these specialization constants fixed, and without the code that becomes dead. The
// copy has a warning for each `SpecId` that the module lacks.
//
// # Safety
//
// `settings` must be null or point to `count` settings.
SpirvNestStatus spirv_nest_specialize(const struct SpirvNestModule *module,
                                      const struct SpirvNestSetting *settings,
                                      size_t count,
                                      struct SpirvNestModule **result);

// The message of the last call that failed on this thread, in UTF-8. It is never null, and stays
// valid until another call fails on this thread.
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

// Gives an event for each block that the walk leaves out because not even a merge instruction leads
// to it, or null.
SpirvNestStatus spirv_nest_tree_detached(const struct SpirvNestTree *tree,
                                         const struct SpirvNestEvent **first);

// Gives the escapes of the construct whose header has the label `header`.
SpirvNestStatus spirv_nest_tree_escapes(const struct SpirvNestTree *tree,
                                        uint32_t header,
                                        const struct SpirvNestEscapes **escapes);

// Frees a tree.
void spirv_nest_tree_free(struct SpirvNestTree *tree);

// The options of the `wgsl` command without any flag.
struct SpirvNestWgslOptions spirv_nest_wgsl_default_options(void);

// Translates a vertex, fragment or compute shader to WGSL that computes the same. If there is none, the
// message has a line for each obstacle, and `spirv_nest_obstacles` gives them as records.
//
// # Safety
//
// Each pointer in `options` must be null, or point to what its field describes.
SpirvNestStatus spirv_nest_to_wgsl(const struct SpirvNestModule *module,
                                   const struct SpirvNestWgslOptions *options,
                                   struct SpirvNestWgsl **wgsl);

// Translates the `count` stages of one pipeline, and makes their interfaces and bindings agree. It fails as
// `spirv_nest_to_wgsl` does, or because two stages conflict. The message then starts with the index of the
// stage that is at fault.
//
// # Safety
//
// `stages` must point to `count` modules, unless that is 0. For `options`, see `spirv_nest_to_wgsl`.
SpirvNestStatus spirv_nest_link_to_wgsl(const struct SpirvNestModule *const *stages,
                                        size_t count,
                                        const struct SpirvNestWgslOptions *options,
                                        struct SpirvNestWgsl **wgsl);

// Gives the shader of a translation. Linked stages follow each other in the order in which they were given.
SpirvNestStatus spirv_nest_wgsl_first(const struct SpirvNestWgsl *wgsl,
                                      const struct SpirvNestWgslShader **first);

// Frees a translation.
void spirv_nest_wgsl_free(struct SpirvNestWgsl *wgsl);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* SPIRV_NEST_H */
