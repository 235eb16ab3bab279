"""The built-in plugins, registered through an entry point like any third party's."""

from decodekit import hookimpl

# What serves where a spec says nothing. Of the metrics, the first that suits the labels is primary.
DEFAULTS = {
    "analysis": ["score"],
    "decoder": ["auto"],  # only ever proposed
    "metric": [
        "accuracy",
        "balanced_accuracy",
        "r2",
        "correlation",
        "median_error",
        "circular_error",
    ],
}


def _in(folder: str, **classes: str) -> dict[str, str]:
    """Each plugin lives in the module of its own name."""
    return {name: f"{__name__}.{folder}.{name}:{cls}" for name, cls in classes.items()}


@hookimpl
def decodekit_datasets() -> dict[str, str]:
    return _in(
        "datasets",
        nwb="Nwb",
        arrays="Arrays",
        mne="Mne",
        rasters="Rasters",
        v1v4="V1V4",
        handwriting="Handwriting",
        speech="Speech",
        center_out="CenterOut",
        graf="Graf",
        kafashan="Kafashan",
        lnp="Lnp",
        sim_v1v4="SimV1V4",
        sim_handwriting="SimHandwriting",
        sim_center_out="SimCenterOut",
        sim_gaussian="SimGaussian",
        sim_navigation="SimNavigation",
    )


@hookimpl
def decodekit_selectors() -> dict[str, str]:
    return _in(
        "selectors", anova="Anova", random="Random", rf_random="RfRandom", se="SqueezeExcitation"
    )


@hookimpl
def decodekit_denoisers() -> dict[str, str]:
    return _in(
        "denoisers",
        zscore="ZScore",
        sqrt="Sqrt",
        smooth="Smooth",
        pool="Pool",
        pca="Pca",
        shift_warp="ShiftWarp",
        shuffle="Shuffle",
        whiten="Whiten",
        decorrnet="DeCorrNet",
        wavelet="Wavelet",
        diffusion="Diffusion",
        deepfilter="DeepFilter",
        fecam="Fecam",
        tcdae="Tcdae",
        mecge="Mecge",
    )


@hookimpl
def decodekit_decoders() -> dict[str, str]:
    return _in(
        "decoders",
        auto="Auto",
        lda="Lda",
        ridge="Ridge",
        logistic="Logistic",
        svm="Svm",
        max_correlation="MaxCorrelation",
        warp_knn="WarpKnn",
        eld="Eld",
        cb_eld="CbEld",
        pid="Pid",
        pv="PopulationVector",
        lse="LeastSquaresEstimator",
        wiener="Wiener",
        kalman="Kalman",
        bayes="Bayes",
        state_space="StateSpace",
        cnn="Cnn",
        gru="Gru",
        mlp="Mlp",
        moderntcn="ModernTcn",
        timesnet="TimesNet",
        itransformer="ITransformer",
    )


@hookimpl
def decodekit_analyses() -> dict[str, str]:
    return _in(
        "analyses",
        score="Score",
        sliding="Sliding",
        cumulative="Cumulative",
        time_generalization="TimeGeneralization",
        transfer="Transfer",
        ccgp="Ccgp",
        shattering="Shattering",
        rsa="Rsa",
        populations="Populations",
        embedding="Embedding",
        neurometric="Neurometric",
        correlations="Correlations",
        information="Information",
    )


@hookimpl
def decodekit_metrics() -> dict[str, str]:
    return _in(
        "metrics",
        accuracy="Accuracy",
        balanced_accuracy="BalancedAccuracy",
        circular_error="CircularError",
        auc="Auc",
        log_loss="LogLoss",
        r2="R2",
        correlation="Correlation",
        median_error="MedianError",
    )
