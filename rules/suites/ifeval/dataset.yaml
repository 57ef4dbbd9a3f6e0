title: IFEval, instructions that a program can check
credit: Google Research; Zhou et al. 2023
licence: CC BY 4.0
data: {hf: google/IFEval, file: ifeval_input_data.jsonl}
id: key
prompt: "{{ prompt }}"
answer: "{{ {'instructions': instruction_id_list, 'arguments': kwargs} }}"
score: ifeval
