# A CUDA project of one's own, with a recipe of its own.
schema: 1
recipes: recipes
images:
  - {framework: linefit, arch: [sm_61, sm_86, sm_120]}
