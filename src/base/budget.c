#include "base/budget.h"

#include "base/size.h"

#include <sys/resource.h>

size_t budget_for_process(void) {
    size_t bytes = 512 << 20;
    struct rlimit cap;
    if (getrlimit(RLIMIT_AS, &cap) == 0)
        bytes = size_min(bytes, cap.rlim_cur / 4);
    if (getrlimit(RLIMIT_DATA, &cap) == 0)
        bytes = size_min(bytes, cap.rlim_cur / 4);
    return bytes;
}

void budget_claim(budget_share *share, size_t bytes) {
    budget *from = share->from;
    if (!from || share->overdraws)
        return;
    pthread_mutex_lock(&from->lock);
    while (bytes > from->left && from->overdrawn)
        pthread_cond_wait(&from->freed, &from->lock);
    if (bytes <= from->left) {
        from->left -= bytes;
        share->held += bytes;
    } else {
        from->overdrawn = share->overdraws = true;
    }
    pthread_mutex_unlock(&from->lock);
}

void budget_release(budget_share *share) {
    budget *from = share->from;
    if (!from || !(share->held || share->overdraws))
        return;
    pthread_mutex_lock(&from->lock);
    from->left += share->held;
    from->overdrawn &= !share->overdraws;
    pthread_cond_broadcast(&from->freed);
    pthread_mutex_unlock(&from->lock);
    *share = (budget_share){.from = from};
}
