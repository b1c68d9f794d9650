x-claim:
  says: On thirteen logs, with no keys but the columns, `forage fit` is no worse than the log or its clone, takes most of the gain, and says "better" only truly.
  samples:
    - datasets/d3rlpy_v1_pendulum_replay.h5
    - datasets/d3rlpy_v1_cartpole_replay.h5
    - datasets/d4rl_hopper_medium_replay_top5pct.hdf5
    - datasets/d4rl_halfcheetah_medium_replay_top5pct.hdf5
  prepare:
    - forage collect scripted --env Toy/PointMass --steps 4000 --noise 0.3 --seed 1 --out good.hdf5 --force
    - forage collect scripted --env Toy/PointMass --steps 8000 --noise 0.3 --seed 2 --out decoy.hdf5 --force 'env.goal=[1,1]'
    - forage collect random --env Toy/PointMass --steps 8000 --seed 3 --out random.hdf5 --force
    - forage data convert good.hdf5 decoy.hdf5 random.hdf5 --out pointmass.hdf5 --force
    - printf '%s\n' 'exec "$FORAGE_TEST_PYTHON" -B "$ROOT/scripts/claims/fit/suite.py" "$@"' > suite
    - sh suite run standard 6 7 8
  checks:
    - {name: fits below the log, max: 0, command: sh suite below-log}
    - {name: fits below their clone, max: 0, command: sh suite below-clone}
    - {name: share of the best gain, min: 0.85, command: sh suite share-of-gain}
    - {name: falsely better, max: 0, command: sh suite falsely-better}
    - {name: real gains called better, above: 0.5, command: sh suite gains-found}
    - {name: intervals that hold the truth, command: sh suite intervals-hold}
    - {name: the tank's highest cost, max: 345, command: sh suite tank-cost}
    - {name: "kept aside: fits below the log", max: 0, command: sh suite below-log aside}
    - {name: "kept aside: fits below their clone", max: 0, command: sh suite below-clone aside}
    - {name: "kept aside: share of the best gain", min: 0.85, command: sh suite share-of-gain aside}
    - {name: "kept aside: falsely better", max: 0, command: sh suite falsely-better aside}
    - {name: "kept aside: real gains called better", above: 0.5, command: sh suite gains-found aside}
    - {name: "kept aside: intervals that hold the truth", command: sh suite intervals-hold aside}
