title: Tool calls, JSON, arithmetic and recall, generated from a seed
credit: mmbt
licence: MIT
data: {generate: quick}
id: id
group: group
prompt: "{{ prompt }}"
tools: tools
answer: "{{ answer }}"
score: "{{ scorer }}"
