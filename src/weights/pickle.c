#include "weights/pickle.h"

#include "base/span.h"

enum { MAX_MEMORY = 512 << 20 };

/* Opcodes that differ only in the size of their operand or in how much they take from the stack share one
 * action. */
typedef enum action {
    UNKNOWN,
    SKIP,
    STOP,
    MARK,
    DROP,
    PUSH_OTHER,
    PUSH_BOOL,
    PUSH_UNSIGNED,
    PUSH_SIGNED,
    PUSH_STRING,
    PUSH_TUPLE,
    PUSH_GLOBAL,
    PUSH_NAMED_GLOBAL,
    PUSH_PERSISTENT,
    PUSH_OBJECT,
    SET_ENTRIES,
    SET_STATE,
    MEMO_PUT,
    MEMO_APPEND,
    MEMO_GET,
} action;

enum { TO_MARK = -1, OPCODE_TRUE = 0x88 };

typedef struct opcode {
    action action;
    int takes;     /* values from the stack, or TO_MARK */
    uint8_t width; /* bytes that follow the opcode */
    bool counted;  /* they are the length of the operand, not the operand */
} opcode;

static const opcode opcodes[256] = {
    [0x80] = {SKIP, 0, 1, false},             /* PROTO */
    [0x95] = {SKIP, 0, 8, false},             /* FRAME */
    ['.'] = {STOP, 1, 0, false},              /* STOP */
    ['('] = {MARK, 0, 0, false},              /* MARK */
    ['0'] = {DROP, 1, 0, false},              /* POP */
    ['1'] = {DROP, TO_MARK, 0, false},        /* POP_MARK */
    ['a'] = {DROP, 1, 0, false},              /* APPEND */
    ['e'] = {DROP, TO_MARK, 0, false},        /* APPENDS */
    [0x90] = {DROP, TO_MARK, 0, false},       /* ADDITEMS */
    ['N'] = {PUSH_OTHER, 0, 0, false},        /* NONE */
    [']'] = {PUSH_OTHER, 0, 0, false},        /* EMPTY_LIST */
    [0x8F] = {PUSH_OTHER, 0, 0, false},       /* EMPTY_SET */
    [0x91] = {PUSH_OTHER, TO_MARK, 0, false}, /* FROZENSET */
    ['G'] = {PUSH_OTHER, 0, 8, false},        /* BINFLOAT */
    [0x8B] = {PUSH_OTHER, 0, 4, true},        /* LONG4 */
    ['C'] = {PUSH_OTHER, 0, 1, true},         /* SHORT_BINBYTES */
    ['B'] = {PUSH_OTHER, 0, 4, true},         /* BINBYTES */
    [0x8E] = {PUSH_OTHER, 0, 8, true},        /* BINBYTES8 */
    [0x96] = {PUSH_OTHER, 0, 8, true},        /* BYTEARRAY8 */
    [OPCODE_TRUE] = {PUSH_BOOL, 0, 0, false}, /* NEWTRUE */
    [0x89] = {PUSH_BOOL, 0, 0, false},        /* NEWFALSE */
    ['K'] = {PUSH_UNSIGNED, 0, 1, false},     /* BININT1 */
    ['M'] = {PUSH_UNSIGNED, 0, 2, false},     /* BININT2 */
    ['J'] = {PUSH_SIGNED, 0, 4, false},       /* BININT */
    [0x8A] = {PUSH_SIGNED, 0, 1, true},       /* LONG1 */
    [0x8C] = {PUSH_STRING, 0, 1, true},       /* SHORT_BINUNICODE */
    ['X'] = {PUSH_STRING, 0, 4, true},        /* BINUNICODE */
    [')'] = {PUSH_TUPLE, 0, 0, false},        /* EMPTY_TUPLE */
    [0x85] = {PUSH_TUPLE, 1, 0, false},       /* TUPLE1 */
    [0x86] = {PUSH_TUPLE, 2, 0, false},       /* TUPLE2 */
    [0x87] = {PUSH_TUPLE, 3, 0, false},       /* TUPLE3 */
    ['t'] = {PUSH_TUPLE, TO_MARK, 0, false},  /* TUPLE */
    ['c'] = {PUSH_NAMED_GLOBAL, 0, 0, false}, /* GLOBAL */
    [0x93] = {PUSH_GLOBAL, 2, 0, false},      /* STACK_GLOBAL */
    ['Q'] = {PUSH_PERSISTENT, 1, 0, false},   /* BINPERSID */
    ['}'] = {PUSH_OBJECT, 0, 0, false},       /* EMPTY_DICT */
    ['R'] = {PUSH_OBJECT, 2, 0, false},       /* REDUCE */
    [0x81] = {PUSH_OBJECT, 2, 0, false},      /* NEWOBJ */
    [0x92] = {PUSH_OBJECT, 3, 0, false},      /* NEWOBJ_EX */
    ['s'] = {SET_ENTRIES, 2, 0, false},       /* SETITEM */
    ['u'] = {SET_ENTRIES, TO_MARK, 0, false}, /* SETITEMS */
    ['b'] = {SET_STATE, 1, 0, false},         /* BUILD */
    ['q'] = {MEMO_PUT, 0, 1, false},          /* BINPUT */
    ['r'] = {MEMO_PUT, 0, 4, false},          /* LONG_BINPUT */
    [0x94] = {MEMO_APPEND, 0, 0, false},      /* MEMOIZE */
    ['h'] = {MEMO_GET, 0, 1, false},          /* BINGET */
    ['j'] = {MEMO_GET, 0, 4, false},          /* LONG_BINGET */
};

typedef struct value_list {
    pickle_value *values;
    size_t count, capacity;
} value_list;

typedef struct machine {
    byte_span rest; /* of the pickle */
    value_list stack, memo;
    value_list marks; /* heights of the stack, as integers */
    arena *memory;
    mmt_error *error;
} machine;

/* An opcode with all that it consumes. */
typedef struct instruction {
    uint8_t code;
    byte_span operand;
    const pickle_value *taken; /* good until the next push */
    size_t taken_count;
} instruction;

static mmt_status fail_damaged(const machine *run) {
    return FAIL(run->error, MMT_ERROR_FORMAT, "damaged pickle, %zu bytes before its end", run->rest.size);
}

static mmt_status append(machine *run, value_list *list, pickle_value value) {
    list->values = arena_grow(run->memory, list->values, &list->capacity, list->count + 1, sizeof value);
    if (!list->values)
        return FAIL_MEMORY(run->error);
    list->values[list->count++] = value;
    return MMT_OK;
}

static mmt_status push(machine *run, pickle_value value) {
    return append(run, &run->stack, value);
}

static pickle_value integer_of(int64_t integer) {
    return (pickle_value){.kind = PICKLE_INTEGER, .integer = integer};
}

static pickle_value string_of(byte_span text) {
    return (pickle_value){.kind = PICKLE_STRING, .size = (uint32_t)text.size, .text = text.data};
}

static pickle_value signed_of(byte_span bytes) {
    if (bytes.size > sizeof(int64_t))
        return (pickle_value){0};
    const uint64_t sign = bytes.size ? UINT64_C(1) << (8 * bytes.size - 1) : 0;
    return integer_of((int64_t)((little_endian(bytes.data, bytes.size) ^ sign) - sign));
}

static bool take_operand(machine *run, size_t size, instruction *next) {
    next->operand = (byte_span){take_bytes(&run->rest, size), size};
    return next->operand.data;
}

static bool take_line(machine *run, pickle_value *string) {
    const uint8_t *end = memchr(run->rest.data, '\n', run->rest.size);
    if (!end)
        return false;
    *string = string_of(span_between(run->rest.data, end));
    run->rest = span_from(run->rest, (size_t)string->size + 1);
    return true;
}

static bool take_values(machine *run, int takes, instruction *next) {
    if (takes == TO_MARK && !run->marks.count)
        return false;
    /* Too large, having wrapped round, if the stack has fallen below the mark. */
    next->taken_count = takes == TO_MARK
                            ? run->stack.count - (size_t)run->marks.values[--run->marks.count].integer
                            : (size_t)takes;
    if (next->taken_count > run->stack.count)
        return false;
    run->stack.count -= next->taken_count;
    next->taken = run->stack.values + run->stack.count;
    return true;
}

static bool fetch(machine *run, instruction *next) {
    if (!take_operand(run, 1, next))
        return false;
    next->code = next->operand.data[0];
    const opcode *op = &opcodes[next->code];
    return take_operand(run, op->width, next) &&
           (!op->counted || take_operand(run, little_endian(next->operand.data, op->width), next)) &&
           take_values(run, op->takes, next);
}

static mmt_status push_items(machine *run, pickle_kind kind, const pickle_value *items, size_t count) {
    pickle_value *copy = ARENA_NEW(run->memory, pickle_value, count);
    if (!copy)
        return FAIL_MEMORY(run->error);
    memcpy(copy, items, count * sizeof *copy);
    return push(run, (pickle_value){.kind = kind, .size = (uint32_t)count, .items = copy});
}

static mmt_status push_named_global(machine *run) {
    pickle_value names[2];
    if (!take_line(run, &names[0]) || !take_line(run, &names[1]))
        return fail_damaged(run);
    return push_items(run, PICKLE_GLOBAL, names, 2);
}

static mmt_status push_object(machine *run, const instruction *next) {
    pickle_object *object = arena_zeroed(run->memory, 1, sizeof *object);
    if (!object)
        return FAIL_MEMORY(run->error);
    if (next->taken_count) {
        object->function = next->taken[0];
        object->arguments = next->taken[1];
    }
    return push(run, (pickle_value){.kind = PICKLE_OBJECT, .object = object});
}

static pickle_value top(const machine *run) {
    return run->stack.count ? run->stack.values[run->stack.count - 1] : (pickle_value){0};
}

static mmt_status set_entries(machine *run, const instruction *next) {
    if (top(run).kind != PICKLE_OBJECT || next->taken_count % 2)
        return fail_damaged(run);
    pickle_object *dict = top(run).object;
    dict->entries = arena_grow(run->memory, dict->entries, &dict->entry_capacity,
                               dict->entry_count + next->taken_count, sizeof *dict->entries);
    if (!dict->entries)
        return FAIL_MEMORY(run->error);
    memcpy(dict->entries + dict->entry_count, next->taken, next->taken_count * sizeof *dict->entries);
    dict->entry_count += next->taken_count;
    return MMT_OK;
}

/* Python numbers what it remembers from 0, without gaps. */
static mmt_status remember(machine *run, size_t index) {
    return index == run->memo.count ? append(run, &run->memo, top(run)) : fail_damaged(run);
}

static mmt_status execute(machine *run, const instruction *next) {
    const size_t number = little_endian(next->operand.data, size_min(next->operand.size, 4));
    switch (opcodes[next->code].action) {
    case UNKNOWN:
        return FAIL(run->error, MMT_ERROR_UNSUPPORTED,
                    "the pickle has opcode 0x%02X: it is damaged, or its protocol is not 2 to 5", next->code);
    case SKIP:
    case STOP:
    case DROP:
        return MMT_OK;
    case MARK:
        return append(run, &run->marks, integer_of((int64_t)run->stack.count));
    case PUSH_OTHER:
        return push(run, (pickle_value){0});
    case PUSH_BOOL:
        return push(run, integer_of(next->code == OPCODE_TRUE));
    case PUSH_UNSIGNED:
        return push(run, integer_of((int64_t)number));
    case PUSH_SIGNED:
        return push(run, signed_of(next->operand));
    case PUSH_STRING:
        return push(run, string_of(next->operand));
    case PUSH_TUPLE:
        return push_items(run, PICKLE_TUPLE, next->taken, next->taken_count);
    case PUSH_GLOBAL:
        return push_items(run, PICKLE_GLOBAL, next->taken, next->taken_count);
    case PUSH_PERSISTENT:
        return push_items(run, PICKLE_PERSISTENT, next->taken, next->taken_count);
    case PUSH_NAMED_GLOBAL:
        return push_named_global(run);
    case PUSH_OBJECT:
        return push_object(run, next);
    case SET_ENTRIES:
        return set_entries(run, next);
    case SET_STATE:
        if (top(run).kind == PICKLE_OBJECT)
            top(run).object->state = next->taken[0];
        return MMT_OK;
    case MEMO_PUT:
        return remember(run, number);
    case MEMO_APPEND:
        return remember(run, run->memo.count);
    case MEMO_GET:
        return number < run->memo.count ? push(run, run->memo.values[number]) : fail_damaged(run);
    }
    return fail_damaged(run);
}

mmt_status pickle_parse(byte_span bytes, arena *memory, pickle_value *root, mmt_error *error) {
    machine run = {.rest = bytes, .memory = memory, .error = error};
    run.stack.values = arena_grow(memory, NULL, &run.stack.capacity, 1, sizeof *run.stack.values);
    if (!run.stack.values)
        return FAIL_MEMORY(error);
    const size_t memory_limit = memory->used + MAX_MEMORY;
    for (instruction next; fetch(&run, &next);) {
        if (opcodes[next.code].action == STOP) {
            *root = next.taken[0];
            return MMT_OK;
        }
        TRY(execute(&run, &next));
        if (memory->used > memory_limit)
            return FAIL(error, MMT_ERROR_LIMIT, "its Python objects need more than the limit of %d MiB",
                        MAX_MEMORY >> 20);
    }
    return fail_damaged(&run);
}

byte_span pickle_text(pickle_value string) {
    return string.kind == PICKLE_STRING ? (byte_span){string.text, string.size} : span_of("");
}

pickle_value pickle_item(pickle_value tuple, size_t index) {
    const bool has_items =
        tuple.kind == PICKLE_TUPLE || tuple.kind == PICKLE_GLOBAL || tuple.kind == PICKLE_PERSISTENT;
    return has_items && index < tuple.size ? tuple.items[index] : (pickle_value){0};
}

pickle_value pickle_lookup(pickle_value dict, const char *key) {
    for (size_t i = 0; dict.kind == PICKLE_OBJECT && i < dict.object->entry_count; i += 2)
        if (span_is(pickle_text(dict.object->entries[i]), key))
            return dict.object->entries[i + 1];
    return (pickle_value){0};
}
