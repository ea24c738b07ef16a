# The jobs' environment under `snakemake --sdm conda`. Snakemake itself runs outside it.
# The libraries come from pip at the versions of requirements.txt: conda-forge's Captum is too old.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - captum==0.9.0
      - chardet==7.8.0
      - cloudpickle==3.1.3
      - Jinja2==3.1.6
      - lightgbm==4.7.0
      - lime==0.2.0.1
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.4.6
      - pandas==3.1.2
      - pooch==1.9.0
      - psutil==7.2.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - python-calamine==0.12.0
      - PyYAML==6.0.5
      - rdata==1.1.0
      - safetensors==0.8.0
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - seaborn==0.13.2
      - shap==0.51.0
      - torch==2.13.0
      - tqdm==4.70.2
      - xgboost-cpu==3.2.0; sys_platform != "darwin"
      - xgboost==3.2.0; sys_platform == "darwin"
      - xopen==2.1.0
