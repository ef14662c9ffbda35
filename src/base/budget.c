#include "base/budget.h"

#include "base/size.h"

size_t budget_for_process(void) {
    return size_min(512 << 20, system_memory_cap() / 4);
}

void budget_claim(budget_share *share, size_t bytes) {
    budget *from = share->from;
    if (!from || share->overdraws)
        return;
    system_acquire(&from->lock);
    while (bytes > from->left && from->overdrawn)
        system_wait(&from->freed, &from->lock);
    if (bytes <= from->left) {
        from->left -= bytes;
        share->held += bytes;
    } else {
        from->overdrawn = share->overdraws = true;
    }
    system_release(&from->lock);
}

void budget_release(budget_share *share) {
    budget *from = share->from;
    if (!from || !(share->held || share->overdraws))
        return;
    system_acquire(&from->lock);
    from->left += share->held;
    from->overdrawn &= !share->overdraws;
    system_wake_all(&from->freed);
    system_release(&from->lock);
    *share = (budget_share){.from = from};
}
