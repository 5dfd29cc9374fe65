"""One user's taste, learnt a rating at a time by streaming AM-RR."""
