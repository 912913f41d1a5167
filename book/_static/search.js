// Sphinx splits "t-SNE" into "t" and "SNE", and then ranks every page that holds a lone "t". It uses a
// splitQuery that the page defines in place of its own, so this one leaves single letters out.
var splitQuery = (query) => {
  const words = query.split(/[^\p{Letter}\p{Number}_]+/u).filter(Boolean);
  const longer = words.filter((word) => word.length > 1);
  return longer.length ? longer : words;
};
