#include "ir/walk.h"

Op *walk_next(OpWalk *walk) {
    if (!walk->run.left && walk->waiting.count)
        walk->run = walk->waiting.items[--walk->waiting.count];
    if (!walk->run.left)
        return NULL;
    walk->run.left--;
    Op *op = *walk->run.next++;
    for (int i = op_block_count(op) - 1; i >= 0; i--) {
        if (walk->run.left)
            vec_push(&walk->arena, &walk->waiting, walk->run);
        walk->run = (OpRun){op->blocks[i].items, op->blocks[i].count};
    }
    return op;
}

void walk_end(OpWalk *walk) {
    arena_free(&walk->arena);
}
