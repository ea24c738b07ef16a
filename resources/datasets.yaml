# The built-in datasets. `recipe` turns the files into a table; `rows` and `features` size the jobs.
# A file with `urls` is downloaded from the first address that answers; one without is bundled.
adult:
  recipe: xstab.data.builtin:adult
  rows: 32561
  features: 6
  held_out: 0.2
  credit: Adult, by Ronny Kohavi and Barry Becker (UCI Machine Learning Repository, CC BY 4.0).
  files:
    adult.data.xz:
      sha256: 03c5722d4eaeaa2962f81284344def3c5150dadc6ddf841fcbb57f233371445c
heloc:
  recipe: xstab.data.builtin:heloc
  rows: 9871
  features: 23
  held_out: 0.2
  credit: HELOC, from FICO's Explainable Machine Learning Challenge. FICO's terms of use apply.
  files:
    heloc_dataset_v1.csv:
      sha256: e5a914f742ad7f8472c5417902ec06b321ebc5de1d68ec13f136d62c87a7fbf3
      urls:
        - https://raw.githubusercontent.com/benoitparis/explainable-challenge/d6f2e8f3f80e2e97b1d80f73fa6d3b61276fed18/heloc_dataset_v1.csv
        - https://raw.githubusercontent.com/yaronshap/GloballyConsistentRules/d82041da60d2bf3db666100f3896ff8740eb43c1/heloc_dataset_v1.csv
who:
  recipe: xstab.data.builtin:who
  rows: 2928
  features: 18
  held_out: 0.25
  credit: Life expectancy, compiled by Kumar Rajarshi from WHO and UN data. Its licence is not established.
  files:
    who_life_expectancy.csv:
      sha256: 872125dd1dd0f9140fbead61df20585a815f5cf47db68f08bf54efaf87963b11
      urls:
        - https://raw.githubusercontent.com/Vipul97/life-expectancy-prediction/84f21f3a283f262e27eec1911a3235c53ee6433a/Life%20Expectancy%20Data.csv
        - https://raw.githubusercontent.com/EvidenceN/DataSets/7b90622d12f100e979420c1470519d2c3fbe8345/Life%20Expectancy%20Data.csv
student:
  recipe: xstab.data.builtin:student
  rows: 649
  features: 29
  held_out: 0.25
  credit: Student Performance, by Paulo Cortez and Alice Silva (UCI Machine Learning Repository, CC BY 4.0).
  files:
    student-por.csv:
      sha256: a7594a11d7771c0efe1a740824e0e833da9c4cad07c39a9766a874575563fb3f
      urls:
        - https://raw.githubusercontent.com/AI4LIFE-GROUP/ROAR/1ed84f70230166b6e7624956210ecc15c7b8896b/datasets/student-por.csv
        - https://raw.githubusercontent.com/KunjalJethwani/StudentPerformance/1ba6a0de7b49c6bf698e3d1c494fcf83ab62c8ae/student-por.csv
heart:
  recipe: xstab.data.builtin:heart
  rows: 920
  features: 10
  held_out: 0.25
  credit: Heart Disease, by Janosi, Steinbrunn, Pfisterer and Detrano (UCI Machine Learning Repository, CC BY 4.0).
  files:
    processed.cleveland.data:
      sha256: a74b7efa387bc9d108d7d0115d831fe9b414b29ae7124f331b622b4efa0427c8
      urls: [https://archive.ics.uci.edu/ml/machine-learning-databases/heart-disease/processed.cleveland.data]
    processed.hungarian.data:
      sha256: d1ad108f785768cd3d7e82dc522e6f5a61eea93cccfb3a46ee8076f73fc3d796
      urls: [https://archive.ics.uci.edu/ml/machine-learning-databases/heart-disease/processed.hungarian.data]
    processed.switzerland.data:
      sha256: 834a405ccf5b66ab4056bb77794adc8df0b7125186454c0a1d002d33c6c3b314
      urls: [https://archive.ics.uci.edu/ml/machine-learning-databases/heart-disease/processed.switzerland.data]
    processed.va.data:
      sha256: e7c93d8d0d2acdadfa4c5e8de768e2191e7f618b952e29623f1f0d5949ff6b8f
      urls: [https://archive.ics.uci.edu/ml/machine-learning-databases/heart-disease/processed.va.data]
recidivism:
  recipe: xstab.data.builtin:recidivism
  rows: 10357
  features: 15
  held_out: 0.2
  credit: Recidivism in North Carolina, by Peter Schmidt and Ann Witte (ICPSR 8987). Its licence is not established.
  files:
    rcdv_processed.zip:
      sha256: 72d1479358147a2bfa3bf7a5d742b0967a9e7edb0255f746e438fd0714333e18
      urls:
        - https://raw.githubusercontent.com/julianhatwell/explain_te/349d207fc02abe2e78e9f59bcca512e1986f8886/CHIRPS/source_datafiles/rcdv_processed.zip
bank:
  recipe: xstab.data.builtin:bank
  rows: 45211
  features: 15
  held_out: 0.25
  credit: Bank Marketing, by Moro, Cortez and Rita (UCI Machine Learning Repository). Its licence is thought to be CC BY 4.0, which could not be confirmed.
  files:
    bank-additional.zip:
      sha256: d7872ede7e2e89ef41f98027c976e8dfc8f6fc402e20208ce31adbdc6f092030
      urls:
        - https://raw.githubusercontent.com/dsrscientist/Dataset2/c121c1fb0faed6ccfa9eb38dbd990df56deb3890/bank-additional.zip
lending:
  recipe: xstab.data.lending:lending
  rows: 42535
  features: 17
  held_out: 0.25
  megabytes: 1000
  credit: Loans published by Lending Club, as collected in the R package LendingClubData. The data's own terms are not established.
  files:
    LendingClubData_2007.rda:
      sha256: 42733a1c2c00b786b597451b4fbe4cd214bc9ffa4a352bc32be059ff796f3133
      urls:
        - https://raw.githubusercontent.com/kuhnrl30/LendingClubData/b9203b82a0a12609f9a75ab2d625d2bcf76ecc69/data/LendingClubData_2007.rda
    LendingClubData_2008.rda:
      sha256: 8d05bf7d2b4c91c3b317e096fb82378e06336920bd7fd8f4996a73d4dd920fb3
      urls:
        - https://raw.githubusercontent.com/kuhnrl30/LendingClubData/b9203b82a0a12609f9a75ab2d625d2bcf76ecc69/data/LendingClubData_2008.rda
    LendingClubData_2009.rda:
      sha256: a9a33a2d317b4765b46dee1ef2fef0536fd14ccd05b4934276953e6dff219b8a
      urls:
        - https://raw.githubusercontent.com/kuhnrl30/LendingClubData/b9203b82a0a12609f9a75ab2d625d2bcf76ecc69/data/LendingClubData_2009.rda
    LendingClubData_2010.rda:
      sha256: b0aeed35f11fbd0e8193193a61b2908cd4d235b897566037541a26c435777d2c
      urls:
        - https://raw.githubusercontent.com/kuhnrl30/LendingClubData/b9203b82a0a12609f9a75ab2d625d2bcf76ecc69/data/LendingClubData_2010.rda
    LendingClubData_2011.rda:
      sha256: defaa6eab64069d1bd750b9bad1c2289887a31660fb5b9935ecd2e89c8e81464
      urls:
        - https://raw.githubusercontent.com/kuhnrl30/LendingClubData/b9203b82a0a12609f9a75ab2d625d2bcf76ecc69/data/LendingClubData_2011.rda
bike: &bike
  recipe: xstab.data.builtin:bike
  rows: 17379
  features: 11
  held_out: 0.25
  credit: Bike Sharing, by Fanaee-T and Gama (UCI Machine Learning Repository). Its licence is thought to be CC BY 4.0, which could not be confirmed.
  files:
    hour.csv:
      sha256: e03de4ee4ef4dc376ac6e04bf829673c6269e8eba5c60fa121640fa2f829504f
      urls:
        - https://raw.githubusercontent.com/udacity/deep-learning/6d8bdf6596a1243cf95981ccc815e4ab49bf5cc8/first-neural-network/Bike-Sharing-Dataset/hour.csv
bike_rentals:
  <<: *bike
  recipe: xstab.data.builtin:bike_rentals
  task: regression
birdstrikes:
  recipe: xstab.data.builtin:birdstrikes
  task: multiclass
  rows: 9985
  features: 9
  held_out: 0.25
  credit: Wildlife strikes, as reported to the US Federal Aviation Administration. It is in the public domain.
  files:
    birdstrikes.csv:
      sha256: 45777edf69984b37599e73dbfb34dbc976055243547407214261a4fcb9466462
      urls:
        - https://raw.githubusercontent.com/vega/vega-datasets/cad85578e232704bb0453544742440038038c6a2/data/birdstrikes.csv
normal:
  recipe: xstab.data.builtin:normal
  rows: 2000
  features: 10
  held_out: 0.2
  credit: Independent standard normal features, simulated by xstab.
