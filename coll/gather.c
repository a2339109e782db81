/*
 * Gather and scatter, which mirror each other. Small blocks of one size travel packed through a
 * tree. Otherwise each block moves once, between its rank and the root.
 */
#include "coll/coll.h"
#include "coll/tree.h"

#define TREE_BLOCK_LIMIT (2 * KIB)

/* One rank's view of either operation. */
struct rooted {
    struct coll_schedule *schedule;
    const struct coll_buffer *own;
    const struct coll_blocks *blocks;
    int root;
    bool towards_root;
};

/* The blocks of this rank's subtree, packed in the order of their positions. */
struct subtree {
    struct coll_tree tree;
    char *bytes;
    size_t block_length;
};

static void move_with_parent(const struct rooted *call, int parent, struct coll_buffer buffer)
{
    if (call->towards_root) {
        coll_send(call->schedule, parent, buffer);
        coll_wait(call->schedule);
    } else {
        coll_receive_and_wait(call->schedule, parent, buffer);
    }
}

static void move_with_child(const struct rooted *call, int child, struct coll_buffer buffer)
{
    if (call->towards_root)
        coll_receive(call->schedule, child, buffer);
    else
        coll_send(call->schedule, child, buffer);
}

/* `upper` is the buffer that lies nearer to the root's blocks. */
static void move_locally(const struct rooted *call, struct coll_buffer upper,
                         struct coll_buffer lower)
{
    if (call->towards_root)
        coll_copy(call->schedule, upper, lower);
    else
        coll_copy(call->schedule, lower, upper);
}

static void move_root_block(const struct rooted *call)
{
    if (call->own)
        move_locally(call, coll_block(call->blocks, call->root), *call->own);
}

static void root_directly(const struct rooted *call)
{
    for (int rank = 0; rank < call->schedule->pml->size; rank++)
        if (rank != call->root)
            move_with_child(call, rank, coll_block(call->blocks, rank));
    if (call->root != COLL_ROOT)
        move_root_block(call);
    coll_wait(call->schedule);
}

static struct coll_buffer subtree_part(const struct subtree *subtree, int first, int blocks)
{
    return coll_bytes(subtree->bytes + (size_t)first * subtree->block_length,
                      (size_t)blocks * subtree->block_length);
}

static void subtree_move_below(const struct rooted *call, const struct subtree *subtree)
{
    const struct coll_tree *tree = &subtree->tree;
    for (int distance = coll_tree_farthest_child(tree); distance > 0; distance /= 2)
        move_with_child(call, coll_tree_rank(tree, distance),
                        subtree_part(subtree, distance, coll_tree_child_reach(tree, distance)));
    if (tree->position == 0)
        move_root_block(call);
    else
        move_locally(call, subtree_part(subtree, 0, 1), *call->own);
    coll_wait(call->schedule);
}

static void subtree_move_above(const struct rooted *call, const struct subtree *subtree)
{
    const struct coll_tree *tree = &subtree->tree;
    if (tree->position != 0) {
        move_with_parent(call, coll_tree_parent(tree), subtree_part(subtree, 0, tree->reach));
        return;
    }
    for (int position = 1; position < tree->size; position++)
        move_locally(call, coll_block(call->blocks, coll_tree_rank(tree, position)),
                     subtree_part(subtree, position, 1));
}

static void through_tree(const struct rooted *call, size_t block_length)
{
    struct subtree subtree = {coll_tree_make(call->schedule, call->root), NULL, block_length};
    subtree.bytes = coll_scratch(call->schedule, (size_t)subtree.tree.reach * block_length);
    if (call->towards_root) {
        subtree_move_below(call, &subtree);
        subtree_move_above(call, &subtree);
    } else {
        subtree_move_above(call, &subtree);
        subtree_move_below(call, &subtree);
    }
}

static void rooted_run(const struct rooted *call, bool regular)
{
    const struct pml_comm *pml = call->schedule->pml;
    bool inter = coll_is_inter(call->schedule);
    bool is_root = call->root == (inter ? COLL_ROOT : pml->rank);

    if (regular && !inter && pml->size > COLL_FEW_RANKS) {
        size_t block_length = coll_length(is_root ? coll_block(call->blocks, 0) : *call->own);
        if (block_length <= TREE_BLOCK_LIMIT) {
            through_tree(call, block_length);
            return;
        }
    }
    if (is_root)
        root_directly(call);
    else if (call->root != COLL_NOBODY)
        move_with_parent(call, call->root, *call->own);
}

void coll_gather(struct coll_schedule *schedule, const struct coll_buffer *own,
                 const struct coll_blocks *blocks, int root, bool regular)
{
    rooted_run(&(struct rooted){schedule, own, blocks, root, .towards_root = true}, regular);
}

void coll_scatter(struct coll_schedule *schedule, const struct coll_buffer *own,
                  const struct coll_blocks *blocks, int root, bool regular)
{
    rooted_run(&(struct rooted){schedule, own, blocks, root, .towards_root = false}, regular);
}
