from parallel_issues.planning.prediction.terms import Corpus, search_budget, terms


def test_only_a_very_large_batch_searches_less_deeply_and_it_keeps_the_rare_words():
    texts = ["common rare", *["common"] * 1999, *["other"] * 2000]
    corpus = Corpus.of(enumerate(map(terms, texts)), 2)
    query = dict.fromkeys(terms("common rare"), 1)
    assert len(corpus.search(query, search_budget(250))) == 2000
    assert list(corpus.search(query, search_budget(100_000))) == [0]
