## Before tiles.mako: no summary has come.
INLINE void body(const args_t *a, uint tile, local scratch_t *scratch) {
    const index_t word = (index_t)tile * GROUP_SIZE + get_local_id(0);
    if (word < ${kernel.size("words", mail.size)}) ${kernel.buffer("mail", mail, written=True)}[word] = -1;
}
