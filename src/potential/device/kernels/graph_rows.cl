/* Writes a graph's pairs and edges, with their lengths and keys. A plan leaves out arrays that nothing
 * reads. */

LS_INLINE void set_keys(const task *t, GLOBAL const ls_address *keys, int row, int to, int from) {
    if (keys[1]) ARRAY(int, keys[1])[row] = to;
    if (keys[2]) ARRAY(int, keys[2])[row] = from;
    if (keys[3]) ARRAY(int, keys[3])[row] = to * (int)t->graph->type_count + from;
}

LS_INLINE void store_pair(const task *t, int p, const ls_graph_pair *pair, int first_type, int second_type) {
    const bool first_receives = pair->edges[0] != LS_NO_EDGE;
    GRAPH(ls_graph_pair, pairs)[p] = *pair;
    if (t->graph->pair_lengths) GRAPH(double, pair_lengths)[p] = pair->length * pair->inverse_cutoff;
    set_keys(t, t->graph->pair_keys, p, first_receives ? first_type : second_type,
             first_receives ? second_type : first_type);
}

/* The length is in cutoffs. */
LS_INLINE void store_edge(const task *t, int edge, int receiver, double length, int to_type, int from_type) {
    if (t->graph->receivers) GRAPH(int, receivers)[edge] = receiver;
    if (t->graph->edge_lengths) GRAPH(double, edge_lengths)[edge] = length;
    set_keys(t, t->graph->keys, edge, to_type, from_type);
}
